// Which pairs of images are worth matching. Nothing here touches a file or a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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

/// For each image, others that may overlap it, the likeliest first.
using Ranking = std::vector<std::vector<std::uint32_t>>;

/// Matches and verifies pairs, or recalls that it has, and returns each one's number of inliers.
using PairTrial = std::function<std::vector<std::uint32_t>(const PairList&)>;

/// Tries `start`, and then up to `budget` pairs for each image that has a ranking, in a few rounds.
/// The first takes the top of the ranking. The others take what shares the most with an image's
/// verified partners, and the best-ranked images that those do not lead to, which join clusters and
/// close loops. The same answers give the same trials, so a second run asks for nothing new.
void grow_pairs(const Ranking& ranking, PairList start, std::size_t budget, const PairTrial& trial);

}  // namespace tiepoint
