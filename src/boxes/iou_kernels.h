// IoU of all pairs, and row by row. The shapes of both sets lie in one array, the first set first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "boxes/formats.h"
#include "boxes/overlap.h"

namespace tiepoint::boxes {

template <class Shape>
struct ReadBothSets {
  Reals first, second;
  BoxFormat format;
  std::size_t first_count;
  Shape* shapes;
  Bounds* bounds;
  std::int64_t* bad_row;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const bool is_first = item < first_count;
    const BoxRow row(is_first ? first : second, format, is_first ? item : item - first_count);
    if (!row.is_valid()) {
      report_bad_row(bad_row, item);
      return;
    }
    const auto shape = row.shape<Shape>();
    shapes[item] = shape;
    bounds[item] = shape.bounds({});
  }
};

template <class Shape>
struct ShapePairs {
  const Shape* shapes;
  const Bounds* bounds;
  std::uint32_t first_count, second_count;

  [[nodiscard]] TIEPOINT_INLINE float iou_of(std::uint32_t first, std::uint32_t second) const {
    second += first_count;
    return bounds[first].meets(bounds[second]) ? iou(shapes[first], shapes[second]) : 0.0F;
  }
};

template <class Shape>
struct AlignedIou {
  ShapePairs<Shape> pairs;
  float* ious;

  TIEPOINT_HD void operator()(std::size_t item) const { ious[item] = pairs.iou_of(item, item); }
};

/// An item is a run of the matrix's elements, so that no shape of it leaves threads idle.
template <class Shape>
struct AllPairsIou {
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 8;
  static constexpr std::size_t kRun = 2048;

  ShapePairs<Shape> pairs;
  float* ious;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const std::uint32_t columns = pairs.second_count;
    const std::size_t end = min((item + 1) * kRun, std::size_t{pairs.first_count} * columns);
    std::size_t element = item * kRun + group.rank();
    std::uint32_t row = element / columns, column = element % columns;
    const std::uint32_t row_step = Group::kSize / columns, column_step = Group::kSize % columns;
    for (; element < end; element += Group::kSize) {
      ious[element] = pairs.iou_of(row, column);
      row += row_step;
      column += column_step;
      if (column >= columns) {
        column -= columns;
        ++row;
      }
    }
  }
};

}  // namespace tiepoint::boxes
