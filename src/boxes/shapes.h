// The three kinds of box that all formats become. Places and directions are doubles, so that only
// differences between two boxes are ever rounded to float.
#pragma once

#include <limits>

#include "boxes/direction.h"
#include "tiepoint/scalar.h"

namespace tiepoint::boxes {

/// min() and max() in one instruction on either device, for where it does not matter what becomes
/// of NaN or of the sign of zero.
TIEPOINT_INLINE float lesser(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return min(a, b);
#endif
}
TIEPOINT_INLINE float greater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return max(a, b);
#endif
}

struct alignas(16) Interval {
  double low, high;

  [[nodiscard]] TIEPOINT_INLINE float length() const { return static_cast<float>(high - low); }
  [[nodiscard]] TIEPOINT_INLINE double middle_from(double origin) const {
    return ((low - origin) + (high - origin)) / 2;
  }
};

/// What bounds are measured from. Their margin grows with the distance from it.
struct Origin {
  double x = 0, y = 0;
};

/// An upright rectangle around a box, with a margin that covers all rounding: boxes whose bounds do
/// not meet have an IoU of exactly 0.
struct alignas(16) Bounds {
  float left, top, right, bottom;

  /// Meets nothing.
  TIEPOINT_INLINE static Bounds none() {
    constexpr float kFar = std::numeric_limits<float>::infinity();
    return {kFar, kFar, -kFar, -kFar};
  }

  TIEPOINT_INLINE static Bounds around(double x, double y, float reach_x, float reach_y) {
    const float margin = 1e-5F * (reach_x + reach_y) + std::numeric_limits<float>::min();
    const auto near_x = static_cast<float>(x), near_y = static_cast<float>(y);
    reach_x += margin + abs(near_x) * 0x1p-22F;
    reach_y += margin + abs(near_y) * 0x1p-22F;
    return {near_x - reach_x, near_y - reach_y, near_x + reach_x, near_y + reach_y};
  }

  [[nodiscard]] TIEPOINT_INLINE bool is_none() const { return right < left; }
  [[nodiscard]] TIEPOINT_INLINE float extent() const { return max(right - left, bottom - top); }

  struct Sizes {
    float width, height;
  };

  /// Negative where they are apart. By value, for one wide load.
  [[nodiscard]] TIEPOINT_INLINE Sizes common_with(Bounds other) const {
    return {lesser(right, other.right) - greater(left, other.left),
            lesser(bottom, other.bottom) - greater(top, other.top)};
  }
  [[nodiscard]] TIEPOINT_INLINE bool meets(Bounds other) const {
    const Sizes common = common_with(other);
    return lesser(common.width, common.height) > 0;
  }
};

/// Of the rectangle that a box covers in the plane.
struct Sides {
  float longer, shorter;
};

struct Upright {
  Interval x, y;

  [[nodiscard]] TIEPOINT_INLINE Sides sides() const {
    return {max(x.length(), y.length()), min(x.length(), y.length())};
  }
  [[nodiscard]] TIEPOINT_INLINE Bounds bounds(Origin origin) const {
    if (sides().shorter == 0) return Bounds::none();
    return Bounds::around(x.middle_from(origin.x), y.middle_from(origin.y), x.length() / 2,
                          y.length() / 2);
  }
};

struct Rotated {
  double x, y;
  Direction along;  ///< That of the longer side.
  float half_length, half_width;

  /// `size_x` lies along `direction`.
  TIEPOINT_INLINE static Rotated of(double x, double y, double size_x, double size_y,
                                    Direction direction) {
    const auto half_x = static_cast<float>(size_x / 2), half_y = static_cast<float>(size_y / 2);
    if (half_x < half_y) return {x, y, direction.across(), half_y, half_x};
    return {x, y, direction, half_x, half_y};
  }

  [[nodiscard]] TIEPOINT_INLINE Sides sides() const { return {2 * half_length, 2 * half_width}; }
  [[nodiscard]] TIEPOINT_INLINE Bounds bounds(Origin origin) const {
    if (half_width == 0) return Bounds::none();
    const float cos = abs(static_cast<float>(along.cos)), sin = abs(static_cast<float>(along.sin));
    return Bounds::around(x - origin.x, y - origin.y, cos * half_length + sin * half_width,
                          sin * half_length + cos * half_width);
  }
};

struct Cuboid {
  Rotated footprint;
  Interval z;

  [[nodiscard]] TIEPOINT_INLINE Sides sides() const { return footprint.sides(); }
  [[nodiscard]] TIEPOINT_INLINE Bounds bounds(Origin origin) const {
    return z.length() == 0 ? Bounds::none() : footprint.bounds(origin);
  }
};

}  // namespace tiepoint::boxes
