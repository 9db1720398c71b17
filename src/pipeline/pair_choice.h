// Lists of pairs of images that are worth matching, by rules that need not see the images.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "scene/capture.h"

namespace tiepoint {

/// Each pair once, the lower image first, in the order of comes_before().
using PairList = std::vector<ImageIds>;

/// Makes such a list of any pairs, without those of an image with itself.
PairList tidied(PairList pairs);

PairList all_pairs(std::uint32_t image_count);

/// Each image with the `overlap` that follow it by name; if `is_quadratic`, also with those 1, 2,
/// 4, ... 2^(overlap - 1) places on.
PairList sequential_pairs(std::span<const CaptureImage> images, int overlap, bool is_quadratic);

struct Neighbourhood {
  std::size_t most = 50;
  std::size_t least = 0;      ///< So many count, however far they are.
  double max_distance = 100;  ///< Metres, or the unit of the locations.
  bool ignores_height = true;
};

/// Each image that has a location with its nearest others.
PairList spatial_pairs(std::span<const CaptureImage> images, const Neighbourhood& neighbourhood);

/// The pairs that a third image joins, of which `linked` lists the pairs that overlap.
PairList transitive_pairs(std::uint32_t image_count, const PairList& linked);

}  // namespace tiepoint
