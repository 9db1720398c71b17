// Growing the parts of a large capture at once, each as a small capture of its own.
#pragma once

#include <span>
#include <vector>

#include "mapper/groundwork.h"
#include "mapper/mapper.h"

namespace tiepoint {

/// Some images and the points that only they see, in a frame of their own.
struct Piece {
  ImageGroup images;
  PointId first_point = 0;
  PointId end_point = 0;
};

/// Puts the models that the parts give into an empty one, and lists them. A camera becomes the
/// middle one of those that they found, so the model is in need of adjustment. Each part is grown
/// on the CPU: its steps are too small for a GPU, and there are parts for all cores.
std::vector<Piece> grow_pieces(const Groundwork& ground, std::span<const ImageGroup> parts,
                               const MapperProgress& on_progress, PartialModel& model);

}  // namespace tiepoint
