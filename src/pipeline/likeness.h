// Which images look alike, from the large features of each. It needs no vocabulary file and no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/buffer.h"

namespace tiepoint {

/// For each image, others that may overlap it, the likeliest first.
using Ranking = std::vector<std::vector<std::uint32_t>>;

/// Pools the descriptors of every image's largest keypoints, which best survive a change of view.
/// A tree of k-means cuts the pool into small cells, and in each cell a descriptor votes for the
/// images of those that are unusually close to it. The time is nearly linear in the images, and the
/// arithmetic is in integers, so all machines agree.
class Likeness {
 public:
  explicit Likeness(std::size_t image_count);

  /// `descriptors` are SIFT's, or 512 bits each. Threads may add different images at once.
  void add(std::uint32_t image, std::span<const float> scales,
           std::span<const std::uint8_t> descriptors);

  /// At most `length` others for each image. One that got no vote is not listed.
  [[nodiscard]] Ranking rank(std::size_t length) const;

 private:
  Buffer<std::uint8_t> rows_;  // The same room for each image, of which it fills the first part.
  std::vector<std::uint32_t> counts_;
};

}  // namespace tiepoint
