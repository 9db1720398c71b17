// What the kernels of NMS start from, and what they write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "boxes/shapes.h"

namespace tiepoint::boxes {

/// An IoU threshold, and what cheap bounds must reach for it. Those have a margin far above the
/// IoU's rounding error, so that they never change a result.
struct Threshold {
  explicit Threshold(float threshold)
      : iou(threshold),
        least_iou(max(0.0F, iou - 1e-4F)),
        least_share(least_iou / (1 + least_iou)) {}

  float iou;
  float least_iou;
  float least_share;  ///< Of the sum of two boxes' areas, that they have in common.
};

/// What rules out most pairs before their shapes are read.
struct Outline {
  Bounds bounds;
  float area;  ///< NaN, which rules out nothing, where floats could not hold the sums.

  TIEPOINT_INLINE static float area_of(Sides sides) {
    const float area = sides.longer * sides.shorter;
    return area > 1e-30F && area < 1e30F ? area : std::numeric_limits<float>::quiet_NaN();
  }

  [[nodiscard]] TIEPOINT_INLINE bool may_exceed(const Threshold& threshold, Outline other) const {
    const auto [width, height] = bounds.common_with(other.bounds);
    const float most = lesser(width * height, lesser(area, other.area));
    const bool is_too_little = most < threshold.least_share * (area + other.area);
    return (is_too_little ? 0 : lesser(width, height)) > 0;
  }
};

/// The boxes by image, and within it by falling score. An index into this order is a position.
struct Candidates {
  static constexpr std::uint32_t kLeftOut = 0xffffffff;
  /// Bounds and areas after the last, which unrolled loops may read and then ignore.
  static constexpr std::uint32_t kSpare = 256;

  std::uint32_t each = 0;         ///< Boxes in an image.
  std::uint32_t* rows = nullptr;  ///< The caller's, counted through all images, or kLeftOut.
  Bounds* bounds = nullptr;       ///< None for a box that can neither suppress nor be suppressed.
  float* areas = nullptr;
  std::int64_t* labels = nullptr;  ///< May be null.

  [[nodiscard]] TIEPOINT_INLINE Outline outline(std::uint32_t position) const {
    return {bounds[position], areas[position]};
  }
  [[nodiscard]] TIEPOINT_INLINE std::int64_t label(std::uint32_t position) const {
    return labels == nullptr ? 0 : labels[position];
  }
};

/// An NmsOutput.
struct Results {
  std::int64_t* indices;
  std::int64_t* counts;
  std::int64_t* bad_row;
  std::size_t share;  ///< Of `indices`, for each image.
  std::int64_t most;  ///< That an image may keep.
};

}  // namespace tiepoint::boxes
