// The kernels of preconditioned conjugate gradients on the reduced system.
#pragma once

#include "graph/schur_kernels.h"

namespace tiepoint::graph {

using BandMatrix = Matrix<double, Band::kMostRows, Band::kMostRows>;
using PackedBandMatrix = Vector<double, packed_index(Band::kMostRows, 0)>;

/// A thread's share of a part's rows of W u.
struct PartSum {
  BandVector rows{};

  TIEPOINT_INLINE void add(const Part& part, const Coupling* couplings, const Vec3f& u) {
    TIEPOINT_UNROLL
    for (Index i = 0; i < Band::kMostRows; ++i) {
      if (i < part.rows) rows.entries[i] += dot(Coupling(couplings[i]).weights, u);
    }
  }
};

/// Sums a vector over a group, into `total`.
template <class Group, int N>
TIEPOINT_INLINE void store_sum(Group& group, Vector<double, N> partial, Vector<double, N>& total) {
  TIEPOINT_UNROLL
  for (int i = 0; i < N; ++i) partial[i] = group.sum(partial[i]);
  if (group.rank() == 0) total = partial;
}

/// Each part's share of its band's diagonal block of W Wᵀ, and of W × whitened_descents.
struct SquareCouplings {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  SchurView system;
  PackedBandMatrix* squares;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Part part = system.parts[item];
    PackedBandMatrix partial{};
    PartSum descent;
    system.for_each_edge(group, part, [&](Index landmark, const Coupling* couplings) {
      descent.add(part, couplings, system.whitened_descents[landmark]);
      Vec3d rows[Band::kMostRows]{};
      TIEPOINT_UNROLL
      for (Index a = 0; a < Band::kMostRows; ++a) {
        if (a >= part.rows) continue;
        rows[a] = Coupling(couplings[a]).weights.cast<double>();
        TIEPOINT_UNROLL
        for (Index b = 0; b <= a; ++b) partial.entries[packed_index(a, b)] += dot(rows[a], rows[b]);
      }
    });
    store_sum(group, partial, squares[item]);
    store_sum(group, descent.rows, system.part_sums[item]);
  }
};

/// The inverse of each band's diagonal block of the reduced matrix.
struct InvertBands {
  static constexpr int kGroupSize = 64;
  static constexpr std::size_t kGrain = 64;
  using Shared = BandMatrix;
  SchurView system;
  const PackedBandMatrix* squares;
  BandMatrix* inverses;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Band band = system.bands[item];
    BandMatrix& block = group.shared();
    group.for_each(BandMatrix::kSize, [&](int i) {
      const Index row = i / Band::kMostRows;
      const Index col = i % Band::kMostRows;
      double sum = row == col && row >= band.rows ? 1 : 0;
      for (Index part = band.first_part; part < band.end_part; ++part) {
        sum -= squares[part].entries[packed_index(row, col)];
      }
      block[i] = sum;
    });
    group.sync();
    for (Index row = 0; row < band.rows; ++row) {
      system.hessian.for_each_entry(group, band.first_row + row, system.damping,
                                    [&](Index col, double value) {
                                      const Index within = col - band.first_row;
                                      if (within < band.rows)
                                        block.entries[row * Band::kMostRows + within] += value;
                                    });
    }
    group.sync();
    if (group.rank() >= Band::kMostRows) return;
    const Cholesky<double, Band::kMostRows> factor(block);
    group.for_each(Band::kMostRows, [&](int col) {
      BandVector unit;
      TIEPOINT_UNROLL
      for (int i = 0; i < Band::kMostRows; ++i) unit[i] = i == col ? 1 : 0;
      inverses[item].set_block(0, col, factor.solve(unit));
    });
  }
};

struct SearchState {
  double residual_size;  ///< rᵀ M⁻¹ r
  double goal;           ///< For residual_size.
  bool is_done;          ///< Later launches do nothing, so the host need not look after each.
};

/// u = Wᵀ direction
struct ProjectDirection {
  static constexpr int kGroupSize = 8;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  SchurView system;
  const SearchState* state;
  const float* direction;
  Vec3f* u;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t landmark) const {
    if (state->is_done) return;
    const Vec3f total = system.project(group, landmark, direction);
    if (group.rank() == 0) u[landmark] = total;
  }
};

/// Each part's share of W u.
struct GatherParts {
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 1;
  SchurView system;
  const SearchState* state;
  const Vec3f* u;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    if (state->is_done) return;
    const Part part = system.parts[item];
    PartSum partial;
    system.for_each_edge(group, part, [&](Index landmark, const Coupling* couplings) {
      partial.add(part, couplings, u[landmark]);
    });
    store_sum(group, partial.rows, system.part_sums[item]);
  }
};

/// product = H direction − W u
struct MultiplyRow {
  static constexpr int kGroupSize = 128;
  static constexpr std::size_t kGrain = 1024;
  SchurView system;
  const SearchState* state;
  const float* direction;

  double* product;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    if (state->is_done) return;
    const auto row = static_cast<Index>(item);
    double partial = -system.share_of_parts(group, row);
    system.hessian.for_each_entry(group, row, system.damping, [&](Index col, double value) {
      partial += value * direction[col];
    });
    const double total = group.sum(partial);
    if (group.rank() == 0) product[row] = total;
  }
};

/// Moves along the direction and chooses the next. With `start`, begins a search for that
/// right-hand side. Directions are rounded to float before any use, so H and W see the same ones.
struct AdvanceSearch {
  static constexpr int kGroupSize = 1024;
  SchurView system;
  const BandMatrix* inverses;
  const double* start;
  double tolerance;
  SearchState* state;
  double* solution;
  double* residual;
  float* direction;
  double* product;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t /*item*/) const {
    const SearchState before = *state;
    if (start != nullptr) {
      group.for_each(system.rows, [&](Index i) {
        solution[i] = direction[i] = 0;
        residual[i] = start[i];
      });
    } else if (before.is_done) {
      return;
    } else if (!move(group)) {
      if (group.rank() == 0) state->is_done = true;
      return;
    }
    group.sync();
    const double size = precondition(group);
    const double keep = start != nullptr ? 0 : size / before.residual_size;
    group.for_each(system.rows, [&](Index i) {
      direction[i] = static_cast<float>(product[i] + keep * direction[i]);
      solution[i] += 0 * size;  // A failed preconditioner must show.
    });
    const double goal = start != nullptr ? size * square(tolerance) : before.goal;
    if (group.rank() == 0) *state = {size, goal, !(size > goal)};
  }

 private:
  /// Returns false where rounding has left no curvature.
  template <class Group>
  TIEPOINT_INLINE bool move(Group& group) const {
    Vec2d partial{};
    group.for_each(system.rows,
                   [&](Index i) { partial += Vec2d{residual[i], product[i]} * direction[i]; });
    const double slope = group.sum(partial[0]);
    const double curvature = group.sum(partial[1]);
    if (curvature <= 0) return false;
    const double length = slope / curvature;
    group.for_each(system.rows, [&](Index i) {
      solution[i] += length * direction[i];
      residual[i] -= length * product[i];
    });
    return true;
  }

  /// Leaves M⁻¹ r in `product`, and returns rᵀ M⁻¹ r.
  template <class Group>
  TIEPOINT_INLINE double precondition(Group& group) const {
    double partial = 0;
    group.for_each(system.rows, [&](Index i) {
      const Index index = system.band_of_row[i];
      const Band band = system.bands[index];
      const double* weights = inverses[index].entries + (i - band.first_row);
      double sum = 0;
      TIEPOINT_UNROLL
      for (std::size_t k = 0; k < Band::kMostRows; ++k) {
        if (k < band.rows) sum += weights[k * Band::kMostRows] * residual[band.first_row + k];
      }
      product[i] = sum;
      partial += sum * residual[i];
    });
    return group.sum(partial);
  }
};

}  // namespace tiepoint::graph
