// Which way is up, from how the cameras were held.
#pragma once

#include "mapper/partial_model.h"
#include "tiepoint/similarity.h"

namespace tiepoint {

/// Whatever they look at, cameras are held with the horizon level, so up is square to their sides.
/// Where all sides are parallel, that leaves the pitch open, and it is taken to be zero on average.
struct Vertical {
  Vec3d up{};
  /// uᵀ information u is the square of a unit vector's distance from the vertical, in σ.
  Mat3d information{};
  /// On the sky's side of the horizon, whether the cameras look ahead or straight down.
  Vec3d skyward{};
};

Vertical find_vertical(const PartialModel& model);

/// To a frame whose z is up and whose x is to the right in the first image. Its origin is the mean
/// of the camera centres, which lie at a root-mean-square distance of 4 from it.
Similarity upright_from_model(const PartialModel& model);

}  // namespace tiepoint
