// What the kernels of NMS start from, and what they write.
#pragma once

#include <cstddef>
#include <cstdint>

#include "boxes/shapes.h"

namespace tiepoint::boxes {

/// The boxes by image, and within it by falling score. An index into this order is a position.
struct Candidates {
  static constexpr std::uint32_t kLeftOut = 0xffffffff;

  std::uint32_t each = 0;          ///< Boxes in an image.
  std::uint32_t* rows = nullptr;   ///< The caller's, counted through all images, or kLeftOut.
  Bounds* bounds = nullptr;        ///< None for a box that can neither suppress nor be suppressed.
  std::int64_t* labels = nullptr;  ///< May be null.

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
