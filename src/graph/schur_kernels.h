// Products with the couplings W, from the landmarks' side and from the rows'.
#pragma once

#include "graph/edge_kernels.h"
#include "graph/hessian_kernels.h"

namespace tiepoint::graph {

using BandVector = Vector<double, Band::kMostRows>;

/// The damped reduced matrix H − W Wᵀ.
struct SchurView {
  Index rows;
  double damping;
  HessianView hessian;
  const Coupling* couplings;
  const Index* landmark_couplings;
  const Edge* edges;
  const Part* parts;
  const Band* bands;
  const Index* band_of_row;
  const Vec3f* whitened_descents;  ///< Of the landmarks: L⁻¹ × descent.
  BandVector* part_sums;           ///< Each part's share of the latest product W u.

  /// A landmark's entries of Wᵀ x, for all the group's threads.
  template <class Group, class T>
  TIEPOINT_INLINE Vec3<T> project(Group& group, std::size_t landmark, const T* x) const {
    const Index first = landmark_couplings[landmark];
    Vec3<T> sum{};
    group.for_each(landmark_couplings[landmark + 1] - first, [&](Index i) {
      const Coupling coupling = couplings[first + i];
      sum += coupling.weights.template cast<T>() * x[coupling.row];
    });
    return {group.sum(sum[0]), group.sum(sum[1]), group.sum(sum[2])};
  }

  /// Shares out the calls `body(landmark, the edge's couplings in this band)`.
  template <class Group, class Body>
  TIEPOINT_INLINE void for_each_edge(Group& group, const Part& part, Body body) const {
    constexpr Index kAhead = 12;
    group.for_each(part.end_edge - part.first_edge, [&](Index i) {
      const Edge coming = edges[min(part.first_edge + i + kAhead, part.end_edge - 1)];
      prefetch(couplings + coming.coupling + part.skipped_rows, part.rows);
      const Edge edge = edges[part.first_edge + i];
      body(edge.landmark, couplings + edge.coupling + part.skipped_rows);
    });
  }

  /// This thread's share of a row of W u.
  template <class Group>
  TIEPOINT_INLINE double share_of_parts(Group& group, Index row) const {
    const Band band = bands[band_of_row[row]];
    double share = 0;
    group.for_each(band.end_part - band.first_part, [&](Index i) {
      share += part_sums[band.first_part + i][static_cast<int>(row - band.first_row)];
    });
    return share;
  }
};

struct WhitenDescents {
  static constexpr int kLanes = 1;
  const LandmarkBlock* blocks;
  double damping;
  Vec3f* whitened;

  TIEPOINT_HD void operator()(std::size_t i) const {
    whitened[i] = blocks[i].factor(damping).solve_lower(blocks[i].descent).cast<float>();
  }
};

struct ReduceDescent {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 1024;
  SchurView system;
  double* reduced;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t row) const {
    const double total = group.sum(system.share_of_parts(group, static_cast<Index>(row)));
    if (group.rank() == 0) reduced[row] = system.hessian.descent(row) - total;
  }
};

/// A coordinate's share of the fall in cost that the linear model predicts.
TIEPOINT_INLINE double predicted_gain(double step, double descent, double diagonal,
                                      double damping) {
  return step * (descent + damping * diagonal * step) / 2;
}

struct PredictRowGains {
  SchurView system;
  const double* steps;
  double* gains;

  TIEPOINT_HD void operator()(std::size_t row) const {
    gains[row] = predicted_gain(steps[row], system.hessian.descent(row),
                                system.hessian.diagonal[row], system.damping);
  }
};

/// The landmarks' steps that go with those of the rows.
struct BackSubstitute {
  static constexpr int kGroupSize = 8;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  SchurView system;
  const LandmarkBlock* blocks;
  const double* row_steps;
  Vec3d* steps;
  double* gains;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t landmark) const {
    const Vec3d pull = system.project(group, landmark, row_steps);
    if (group.rank() != 0) return;
    const LandmarkBlock block = blocks[landmark];
    const auto factor = block.factor(system.damping);
    const Vec3d step = factor.solve_upper(factor.solve_lower(block.descent) - pull);
    double gain = 0;
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) {
      gain += predicted_gain(step[i], block.descent[i], block.hessian(i, i), system.damping);
    }
    steps[landmark] = step;
    gains[landmark] = gain;
  }
};

}  // namespace tiepoint::graph
