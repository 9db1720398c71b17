// The small kernels around RANSAC. Those with thread groups give one to each problem.
#pragma once

#include <cstdint>

#include "geometry/ransac/correspondences.h"
#include "tiepoint/lens.h"

namespace tiepoint {

struct IndexRange {
  std::uint32_t first, count;
};

struct PixelsToBearings {
  Camera camera;
  const Vec2d* pixels;
  Vec3f* bearings;

  TIEPOINT_HD void operator()(std::size_t i) const {
    const auto ray = [&](auto lens) { return lens.bearing(lens.parameters_of(camera), pixels[i]); };
    bearings[i] = visit_lens(camera.model, ray).cast<float>();
  }
};

struct LayOutBearings {
  static constexpr int kGroupSize = 128;
  const IndexRange* ranges;
  const Vec3f* first;
  const Vec3f* second;
  Correspondences out;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const IndexRange range = ranges[item];
    group.for_each(range.count, [&](std::uint32_t offset) {
      const std::uint32_t i = range.first + offset;
      out.set(i, {first[i], second[i]});
    });
  }
};

/// Takes each problem's points relative to a place among them, so that single precision suffices.
struct LayOutPoints {
  static constexpr int kGroupSize = 256;
  const IndexRange* ranges;
  const Vec3d* points;
  const Vec3f* bearings;
  Correspondences out;
  Vec3d* anchors;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const IndexRange range = ranges[item];
    double* anchor = anchors[item].entries;
    group.for_each(3, [&](int axis) { anchor[axis] = range.count > 0 ? middle(range, axis) : 0; });
    group.sync();
    const Vec3d origin = anchors[item];
    group.for_each(range.count, [&](std::uint32_t offset) {
      const std::uint32_t i = range.first + offset;
      out.set(i, {(points[i] - origin).cast<float>(), bearings[i]});
    });
  }

 private:
  /// The median of a few points' coordinates, which wild points do not move.
  [[nodiscard]] TIEPOINT_INLINE double middle(IndexRange range, int axis) const {
    constexpr int kProbes = 15;
    double values[kProbes];
    TIEPOINT_UNROLL
    for (int i = 0; i < kProbes; ++i) {
      values[i] = points[range.first + std::uint64_t{range.count} * i / kProbes][axis];
      TIEPOINT_UNROLL
      for (int j = i; j > 0; --j) {
        const double lower = min(values[j - 1], values[j]);
        values[j] = max(values[j - 1], values[j]);
        values[j - 1] = lower;
      }
    }
    return values[kProbes / 2];
  }
};

/// Copies the correspondences whose mask is `wanted` to the front of the same range of `out`.
struct SelectCorrespondences {
  static constexpr int kGroupSize = 128;
  const IndexRange* ranges;
  Correspondences in;
  const std::uint8_t* mask;
  std::uint8_t wanted;
  Correspondences out;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const IndexRange range = ranges[item];
    std::uint32_t next = range.first;
    for (std::uint32_t offset = 0; offset < range.count; offset += Group::kSize) {
      const std::uint32_t i = range.first + offset + group.rank();
      const bool is_wanted = offset + group.rank() < range.count && mask[i] == wanted;
      std::uint32_t found = 0;
      const std::uint32_t place = next + group.exclusive_sum(is_wanted ? 1 : 0, found);
      if (is_wanted) out.set(place, in[i]);
      next += found;
    }
  }
};

struct CopyMasks {
  static constexpr int kGroupSize = 128;
  const IndexRange* ranges;
  const std::uint8_t* from;
  std::uint8_t* to;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const std::uint32_t first = ranges[item].first;
    group.for_each(ranges[item].count, [&](std::uint32_t i) { to[first + i] = from[first + i]; });
  }
};

struct PosedRange {
  IndexRange range;
  std::uint32_t inlier_count;
  Mat3f second_from_first;
};

/// The median angle between the two rays of the inliers, found by bisection.
struct MedianParallax {
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 8;
  const PosedRange* pairs;
  Correspondences all;
  const std::uint8_t* is_inlier;
  float* chords;  ///< Scratch, one a correspondence.
  float* medians;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    using T = Wide<float, Group::kLanes>;
    constexpr float kDiameter = 2;
    const PosedRange pair = pairs[item];
    const std::size_t begin = pair.range.first;
    const std::size_t end = begin + pair.range.count;
    group.for_each_pack(begin, end, [&](auto pack) {
      const Correspondence<T> c = all[pack];
      const T mask = pack.gather([&](std::size_t i) { return static_cast<float>(is_inlier[i]); });
      const T chord = norm(pair.second_from_first.cast<T>() * c.first - c.second);
      pack.store(chords, select(mask > T(0), chord, T(kDiameter)));
    });
    float median = 0;
    float step = kDiameter;
    for (int bit = 0; bit < 20; ++bit) {
      step /= 2;
      T below(0);
      group.for_each_pack(begin, end, [&](auto pack) {
        below += pack.keep(select(pack.load(chords) < T(median + step), T(1), T(0)));
      });
      if (2 * group.sum(below) < static_cast<float>(pair.inlier_count)) median += step;
    }
    if (group.rank() == 0) medians[item] = 2 * std::asin(median / kDiameter);
  }
};

}  // namespace tiepoint
