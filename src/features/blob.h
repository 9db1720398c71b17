// A keypoint before it has an angle, and a measure of the competition around it.
#pragma once

#include <cmath>
#include <cstdint>

#include "compute/atomics.h"
#include "tiepoint/scalar.h"

namespace tiepoint {

struct alignas(16) Blob {
  float x, y, scale;  ///< As in Keypoint.
  float strength;     ///< Grows with contrast and with scale; some 0.1 to 1000.
};

/// The strength of the blobs in each part of an image, on a coarse grid about its centre. Sums are
/// integers, so their order does not matter.
class Crowding {
 public:
  static constexpr int kSide = 16;
  static constexpr int kCells = kSide * kSide;

  /// `sums` has kCells zeros.
  Crowding(int width, int height, std::uint64_t* sums)
      : cells_per_x_(static_cast<float>(kSide) / static_cast<float>(width)),
        cells_per_y_(static_cast<float>(kSide) / static_cast<float>(height)),
        sums_(sums) {}

  TIEPOINT_INLINE void add(const Blob& blob) const {
    const int cell = min(static_cast<int>(blob.y * cells_per_y_), kSide - 1) * kSide +
                     min(static_cast<int>(blob.x * cells_per_x_), kSide - 1);
    atomic_add(sums_[cell], static_cast<std::uint64_t>(square(blob.strength) * kUnit));
  }

  /// The sum of squared strengths in a cell, interpolated so that it has no steps. Products are
  /// fused by hand, so that all devices round alike.
  [[nodiscard]] TIEPOINT_INLINE float around(const Blob& blob) const {
    const float x = min(max(std::fma(blob.x, cells_per_x_, -0.5F), 0.0F), kSide - 1.0F);
    const float y = min(max(std::fma(blob.y, cells_per_y_, -0.5F), 0.0F), kSide - 1.0F);
    const int column = min(static_cast<int>(x), kSide - 2);
    const int row = min(static_cast<int>(y), kSide - 2);
    const auto along = [&](int r) {
      const auto left = static_cast<float>(sums_[r * kSide + column]);
      const auto right = static_cast<float>(sums_[r * kSide + column + 1]);
      return std::fma(x - static_cast<float>(column), right - left, left);
    };
    const float upper = along(row);
    return std::fma(y - static_cast<float>(row), along(row + 1) - upper, upper) / kUnit;
  }

 private:
  static constexpr float kUnit = 1024;

  float cells_per_x_;
  float cells_per_y_;
  std::uint64_t* sums_;
};

}  // namespace tiepoint
