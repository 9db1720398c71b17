// From a row of the caller's values to a shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "boxes/shapes.h"
#include "compute/atomics.h"
#include "tiepoint/boxes.h"

namespace tiepoint::boxes {

/// Leaves room for sums and margins in floats.
inline constexpr double kLargestValue = 1e30;

TIEPOINT_INLINE double value_at(const Reals& values, std::size_t index) {
  return values.is_double ? static_cast<const double*>(values.data)[index]
                          : static_cast<const float*>(values.data)[index];
}

/// One box's values, and zeros after them.
class BoxRow {
 public:
  TIEPOINT_INLINE BoxRow(const Reals& boxes, BoxFormat format, std::size_t row) : format_(format) {
    const std::size_t count = values_per_box(format);
    TIEPOINT_UNROLL
    for (std::size_t i = 0; i < kMost; ++i)
      v_[i] = i < count ? value_at(boxes, row * count + i) : 0;
  }

  [[nodiscard]] TIEPOINT_INLINE bool is_in_range() const {
    bool all = true;
    TIEPOINT_UNROLL
    for (std::size_t i = 0; i < kMost; ++i) all = all && abs(v_[i]) <= kLargestValue;
    return all;
  }

  [[nodiscard]] TIEPOINT_INLINE bool has_negative_size() const {
    if (format_ == BoxFormat::kXyxy || format_ == BoxFormat::kOpen3d) {
      return v_[2] < v_[0] || v_[3] < v_[1];
    }
    return values_per_box(format_) == kMost ? min(v_[3], min(v_[4], v_[5])) < 0
                                            : min(v_[2], v_[3]) < 0;
  }

  [[nodiscard]] TIEPOINT_INLINE bool is_valid() const {
    return is_in_range() && !has_negative_size();
  }

  /// `Shape` is the one that with_shape() names for the format.
  template <class Shape>
  [[nodiscard]] TIEPOINT_INLINE Shape shape() const {
    if constexpr (std::is_same_v<Shape, Upright>) {
      return upright();
    } else if constexpr (std::is_same_v<Shape, Rotated>) {
      return rotated();
    } else {
      return {rotated(), centred(v_[2], v_[5])};
    }
  }

 private:
  static constexpr std::size_t kMost = 7;

  TIEPOINT_INLINE static Interval centred(double centre, double size) {
    return {centre - size / 2, centre + size / 2};
  }

  [[nodiscard]] TIEPOINT_INLINE Upright upright() const {
    if (format_ == BoxFormat::kXywh) return {{v_[0], v_[0] + v_[2]}, {v_[1], v_[1] + v_[3]}};
    if (format_ == BoxFormat::kCxcywh) return {centred(v_[0], v_[2]), centred(v_[1], v_[3])};
    return {{v_[0], v_[2]}, {v_[1], v_[3]}};
  }

  [[nodiscard]] TIEPOINT_INLINE Rotated rotated() const {
    const bool is_3d = values_per_box(format_) == kMost;
    const bool in_degrees = format_ == BoxFormat::kOpencv || format_ == BoxFormat::kDetectron2;
    const bool is_opposite = format_ == BoxFormat::kOpen3d || format_ == BoxFormat::kDetectron2;
    const double angle = is_3d ? v_[6] : v_[4];
    const Direction direction =
        direction_of(is_opposite ? -angle : angle, in_degrees ? kDegrees : kRadians);
    if (is_3d) return Rotated::of(v_[0], v_[1], v_[3], v_[4], direction);
    if (format_ != BoxFormat::kOpen3d) return Rotated::of(v_[0], v_[1], v_[2], v_[3], direction);
    return Rotated::of((v_[0] + v_[2]) / 2, (v_[1] + v_[3]) / 2, v_[2] - v_[0], v_[3] - v_[1],
                       direction);
  }

  double v_[kMost];
  BoxFormat format_;
};

/// A place among the `count` boxes from row `first` on, so that bounds stay tight in map
/// coordinates. It decides no result. It is the median of three rows, so that a stray box does not
/// move it, and none of them is padding of zeros.
TIEPOINT_INLINE Origin origin_among(const Reals& boxes, BoxFormat format, std::size_t first,
                                    std::size_t count) {
  if (!boxes.is_double) return {};  // The boxes' own places are as coarse as their bounds.
  constexpr std::size_t kMostSamples = 32;
  const auto median = [](double a, double b, double c) {
    return max(min(a, b), min(max(a, b), c));
  };
  Origin one, two;
  int found = 0;
  for (std::size_t i = 0; i < kMostSamples; ++i) {
    const std::size_t index = (first + i * count / kMostSamples) * values_per_box(format);
    const Origin place{value_at(boxes, index), value_at(boxes, index + 1)};
    const double distance = abs(place.x) + abs(place.y);
    const bool is_usable = distance > 0 && distance <= kLargestValue;
    if (!is_usable) continue;
    if (found == 2) return {median(one.x, two.x, place.x), median(one.y, two.y, place.y)};
    two = one;
    one = place;
    ++found;
  }
  return one;
}

/// Returns `body(shape)`, for a value of the shape that boxes of this format have.
template <class Body>
auto with_shape(BoxFormat format, const Body& body) {
  if (values_per_box(format) == 4) return body(Upright{});
  return format == BoxFormat::k3d ? body(Cuboid{}) : body(Rotated{});
}

/// Keeps the lowest row in a word that starts as -1.
TIEPOINT_INLINE void report_bad_row(std::int64_t* bad_row, std::size_t row) {
  atomic_min(*reinterpret_cast<std::uint64_t*>(bad_row), row);
}

}  // namespace tiepoint::boxes
