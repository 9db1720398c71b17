// Products of stored Jacobians with vectors. `products` has a number for each row.
#pragma once

#include "graph/hessian_kernels.h"
#include "graph/landmark_kernels.h"

namespace tiepoint::graph {

/// The slots [first, end), without `skipped`.
struct SlotRange {
  int first;
  int end;
  int skipped;
};

/// products = J x, or products += J x, over the columns of some slots.
template <class Entry>
struct MultiplyRows {
  static constexpr int kLanes = 1;
  using T = NumberOf<Entry>;
  Rows<Entry> rows;
  const SlotArrays* slots;
  SlotRange range;
  bool adds;
  const T* x;
  T* products;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const std::size_t factor = rows.first_factor + item;
    const std::size_t first = rows.first_row(factor);
    // Two rows at a time, of which a missing one repeats the last.
    for (int i = 0; i < rows.residuals; i += 2) {
      const std::size_t other = first + min(i + 1, rows.residuals - 1);
      T upper = adds ? products[first + i] : 0;
      T lower = adds ? products[other] : 0;
      for (int k = range.first; k < range.end; ++k) {
        if (k == range.skipped) continue;
        const SlotArrays& slot = slots[k];
        const T* own =
            x + slot.first_coordinate + std::size_t{slot.variables[factor]} * slot.step_stride;
        const Entry* above = rows.row(first + i) + slot.first_column;
        const Entry* below = rows.row(other) + slot.first_column;
        TIEPOINT_NO_UNROLL
        for (int c = 0; c < slot.dimension; ++c) {
          upper += T(above[c]) * own[c];
          lower += T(below[c]) * own[c];
        }
      }
      products[first + i] = upper;
      products[other] = lower;
    }
  }
};

/// Each run's Jₖᵀ products, as the first column of its moments. An item is one quad of one run.
template <class Entry>
struct SumRunProducts {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 4;
  static constexpr std::size_t kGrain = 32;
  using T = NumberOf<Entry>;
  Rows<Entry> rows;
  Runs runs;
  const T* products;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    constexpr int kN = Group::kLanes;
    const std::size_t run = item / runs.quads();
    const auto quad = static_cast<Index>(item % runs.quads());
    Vector<Wide<T, kN>, 4 / kN> sums{};
    runs.for_each_row(group, rows, run, [&](std::size_t row) {
      sums += unpack<T, kN>(rows.quads[row * rows.row_quads + quad]) * Wide<T, kN>(products[row]);
    });
    TIEPOINT_UNROLL
    for (int j = 0; j < 4; ++j) {
      const T total = group.sum(lane(sums[j / kN], j % kN));
      const Index column = 4 * quad + j;
      if (group.rank() == 0 && column < runs.columns) {
        runs.moments_of(run)[packed_index(column, 0)] = total;
      }
    }
  }
};

/// Adds Jₗᵀ products to each landmark's sum.
template <class Entry>
struct SumLandmarkProducts {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  using T = NumberOf<Entry>;
  LandmarkRows<Entry> factors;
  const T* products;
  Vec3<T>* sums;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const std::size_t landmark = factors.first_landmark + item;
    const FreeMask mask = factors.free[landmark];
    Vec3<T> sum = sums[landmark];
    factors.for_each_row(landmark, [&](std::size_t row) {
      sum += factors.template slopes<T>(factors.rows.row(row), mask) * products[row];
    });
    sums[landmark] = sum;
  }
};

}  // namespace tiepoint::graph
