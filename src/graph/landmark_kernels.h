// The kernels that visit a batch's factors landmark by landmark.
#pragma once

#include "graph/layout.h"

namespace tiepoint::graph {

/// A batch's factors on some landmarks.
template <class Entry>
struct LandmarkRows {
  Rows<Entry> rows;
  Index first_landmark;
  Index last_place;  ///< In `factors`, of those whose rows are stored.
  const Index* starts;
  const Index* factors;
  const FreeMask* free;
  int column;  ///< The landmark's first.

  /// A row's derivatives by the landmark, of which the missing and fixed ones are zero.
  template <class T>
  [[nodiscard]] TIEPOINT_INLINE Vec3<T> slopes(const Entry* row, FreeMask mask) const {
    Vec3<T> result;
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) result[i] = is_free(mask, i) ? T(row[column + i]) : T(0);
    return result;
  }

  /// Calls `body(row)` for each row of the landmark's factors.
  template <class Body>
  TIEPOINT_INLINE void for_each_row(std::size_t landmark, Body body) const {
    constexpr Index kAhead = 24;
    for (Index place = starts[landmark]; place < starts[landmark + 1]; ++place) {
      prefetch(rows.row(rows.first_row(factors[min(place + kAhead, last_place)])),
               4 * rows.row_quads * min(rows.residuals, 2));
      const std::size_t first = rows.first_row(factors[place]);
      for (int i = 0; i < rows.residuals; ++i) body(first + i);
    }
  }

  /// Adds the batch's share to the landmark's block.
  TIEPOINT_INLINE void add_to(std::size_t landmark, LandmarkBlock& block) const {
    const FreeMask mask = free[landmark];
    for_each_row(landmark, [&](std::size_t index) {
      const Entry* row = rows.row(index);
      const Vec3d by_landmark = slopes<double>(row, mask);
      TIEPOINT_UNROLL
      for (int i = 0; i < Mat3d::kSize; ++i) {
        if (i % 3 <= i / 3) block.hessian[i] += by_landmark[i / 3] * by_landmark[i % 3];
      }
      block.descent += by_landmark * static_cast<double>(row[0]);
    });
  }
};

template <class Entry>
struct SumLandmarkBlocks {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  LandmarkRows<Entry> factors;
  LandmarkBlock* blocks;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const std::size_t landmark = factors.first_landmark + item;
    LandmarkBlock block = blocks[landmark];
    factors.add_to(landmark, block);
    blocks[landmark] = block;
  }
};

/// The fall in cost that the linear model predicts for a step, by kept coordinate and by landmark.
struct PredictGains {
  std::size_t kept_coordinates;
  const double* scales;
  const double* descent;
  const LandmarkBlock* blocks;
  Damping damping;
  const double* step;
  double* gains;

  TIEPOINT_HD void operator()(std::size_t i) const {
    if (i < kept_coordinates) {
      gains[i] = gain(step[i], descent[i], scales[i]);
      return;
    }
    const LandmarkBlock& block = blocks[i - kept_coordinates];
    const double* own = step + kept_coordinates + 3 * (i - kept_coordinates);
    double total = 0;
    TIEPOINT_UNROLL
    for (int k = 0; k < 3; ++k) total += gain(own[k], block.descent[k], block.hessian(k, k));
    gains[i] = total;
  }

 private:
  [[nodiscard]] TIEPOINT_INLINE double gain(double length, double slope, double curvature) const {
    return length * (slope + damping.added(curvature) * length) / 2;
  }
};

}  // namespace tiepoint::graph
