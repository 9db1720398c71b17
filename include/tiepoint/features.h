// Local features of one image.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/buffer.h"

namespace tiepoint {

struct Keypoint {
  float x = 0;  ///< In pixels. The centre of the top left pixel is (0.5, 0.5).
  float y = 0;
  float scale = 0;  ///< The Gaussian's standard deviation, in pixels of the full image.
  float angle = 0;  ///< Radians from +x toward +y, in [-pi, pi].

  friend bool operator==(const Keypoint&, const Keypoint&) = default;
};

/// In the memory of the stream that made them.
struct Features {
  Buffer<Keypoint> keypoints;
  Buffer<std::uint8_t> descriptors;  ///< One row for each keypoint, with no padding.

  [[nodiscard]] std::size_t size() const { return keypoints.size(); }
};

}  // namespace tiepoint
