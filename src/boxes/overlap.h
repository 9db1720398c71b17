// The IoU of two shapes. The module is compiled without fused multiply-adds, so both devices round
// each step alike.
#pragma once

#include "boxes/bits.h"
#include "boxes/shapes.h"
#include "tiepoint/detail/lanes.h"

namespace tiepoint::boxes {

/// Lengths, areas or volumes, in a unit that keeps their products within the range of floats.
struct Overlap {
  float first, second, common;

  TIEPOINT_INLINE friend Overlap operator*(const Overlap& a, const Overlap& b) {
    return {a.first * b.first, a.second * b.second, a.common * b.common};
  }
};

TIEPOINT_INLINE Overlap overlap(const Interval& a, const Interval& b) {
  const float unit = unit_of(exponent_of(max(a.length(), b.length())));
  const Interval common{max(a.low, b.low), min(a.high, b.high)};
  return {a.length() * unit, b.length() * unit, max(0.0F, common.length()) * unit};
}

TIEPOINT_INLINE Overlap overlap(const Upright& a, const Upright& b, float /*least_share*/) {
  return overlap(a.x, b.x) * overlap(a.y, b.y);
}

template <class T>
TIEPOINT_INLINE T clamped(const T& value, float low, float high) {
  return min(max(value, T(low)), T(high));
}

TIEPOINT_INLINE float clamped(float value, float low, float high) {
  return lesser(greater(value, low), high);
}

/// ∫ x dy along a polygon's edge, after each of its points has moved to the nearest in `window`.
/// That move lays whatever is outside flat on the window's border, so the sum over the edges is the
/// area inside. No step asks which side a vertex is on, and so none can be misled by rounding.
template <class T>
TIEPOINT_INLINE T clipped_edge_integral(const T& x0, const T& y0, const T& x1, const T& y1,
                                        const Bounds& window) {
  const T start_y = clamped(y0, window.top, window.bottom);
  const T end_y = clamped(y1, window.top, window.bottom);
  const T rise = select(y0 == y1, T(1), y1 - y0);
  const T start_x = x0 + (x1 - x0) * clamped((start_y - y0) / rise, 0, 1);
  const T end_x = x0 + (x1 - x0) * clamped((end_y - y0) / rise, 0, 1);

  const T low = min(start_x, end_x), high = max(start_x, end_x);
  const T low_inside = clamped(low, window.left, window.right);
  const T high_inside = clamped(high, window.left, window.right);
  const T inside = high_inside - low_inside;
  const T run = select(inside > T(0), high - low, T(1));
  const T mean_x = low_inside + inside * ((inside * T(0.5F) + (high - high_inside)) / run);
  return mean_x * (end_y - start_y);
}

/// The area within `window` of the parallelogram with the corners p, q, -p and -q, in the order
/// from +x toward +y. The CPU takes the four edges as lanes.
TIEPOINT_INLINE float clipped_area(float px, float py, float qx, float qy, const Bounds& window) {
  const float x[] = {px, qx, -px, -qx, px}, y[] = {py, qy, -py, -qy, py};
#ifdef __CUDACC__
  float area = 0;
  TIEPOINT_UNROLL
  for (int i = 0; i < 4; ++i) area += clipped_edge_integral(x[i], y[i], x[i + 1], y[i + 1], window);
  return area;
#else
  const auto from = [](const float* first) {
    return Lanes<float, 4>::generate([first](int i) { return first[i]; });
  };
  return lane_sum(clipped_edge_integral(from(x), from(y), from(x + 1), from(y + 1), window));
#endif
}

/// The length that two intervals share, from the distance of their centres and their half lengths.
TIEPOINT_INLINE float common_length(float distance, float a, float b) {
  return clamped(a + b - abs(distance), 0, 2 * lesser(a, b));
}

/// The area that two boxes share, with lengths multiplied by `unit`; or 0, if it is clearly at most
/// `least`. It is worked out along the axes of `frame`, which must be the longer: errors are then
/// small beside the union, even for slivers.
TIEPOINT_INLINE float common_area(const Rotated& frame, const Rotated& box, float unit,
                                  float least) {
  const double dx = box.x - frame.x, dy = box.y - frame.y;
  const Direction axis = frame.along;
  const float x = static_cast<float>(dx * axis.cos + dy * axis.sin) * unit;
  const float y = static_cast<float>(dy * axis.cos - dx * axis.sin) * unit;
  const auto cos = static_cast<float>(box.along.cos * axis.cos + box.along.sin * axis.sin);
  const auto sin = static_cast<float>(box.along.sin * axis.cos - box.along.cos * axis.sin);
  const float frame_length = frame.half_length * unit, frame_width = frame.half_width * unit;
  const float length = box.half_length * unit, width = box.half_width * unit;

  // Along either box's axes, the shadows of both meet in a rectangle that holds all they share. So
  // boxes that an axis separates get an exact 0.
  const float c = abs(cos), s = abs(sin);
  const float in_frame = common_length(x, frame_length, c * length + s * width) *
                         common_length(y, frame_width, s * length + c * width);
  const float in_box =
      common_length(x * cos + y * sin, length, c * frame_length + s * frame_width) *
      common_length(y * cos - x * sin, width, s * frame_length + c * frame_width);
  if (min(in_frame, in_box) <= least) return 0;
  return clipped_area(cos * length + sin * width, sin * length - cos * width,
                      cos * length - sin * width, sin * length + cos * width,
                      {-frame_length - x, -frame_width - y, frame_length - x, frame_width - y});
}

/// Longer boxes come first. The order is total, which makes the IoU symmetric to the bit.
TIEPOINT_INLINE bool comes_first(const Rotated& a, const Rotated& b) {
  if (a.half_length != b.half_length) return a.half_length > b.half_length;
  if (a.half_width != b.half_width) return a.half_width > b.half_width;
  if (a.x != b.x) return a.x > b.x;
  if (a.y != b.y) return a.y > b.y;
  if (a.along.cos != b.along.cos) return a.along.cos > b.along.cos;
  return a.along.sin > b.along.sin;
}

TIEPOINT_INLINE Overlap overlap(const Rotated& a, const Rotated& b, float least_share) {
  const bool in_order = comes_first(a, b);
  const Rotated frame = in_order ? a : b, box = in_order ? b : a;
  const float unit = unit_of(exponent_of(frame.half_length));
  const float first = 4 * (a.half_length * unit) * (a.half_width * unit);
  const float second = 4 * (b.half_length * unit) * (b.half_width * unit);
  return {first, second, common_area(frame, box, unit, least_share * (first + second))};
}

/// Their IoU is at most that of their footprints.
TIEPOINT_INLINE Overlap overlap(const Cuboid& a, const Cuboid& b, float least_share) {
  return overlap(a.footprint, b.footprint, least_share) * overlap(a.z, b.z);
}

/// For shapes whose bounds meet. It may be 0 for those that have at most `least_share` of the sum
/// of their areas in common.
template <class Shape>
TIEPOINT_INLINE float iou(const Shape& a, const Shape& b, float least_share = 0) {
  const Overlap sizes = overlap(a, b, least_share);
  const float common = min(sizes.common, min(sizes.first, sizes.second));
  return common > 0 ? common / (sizes.first + sizes.second - common) : 0.0F;
}

}  // namespace tiepoint::boxes
