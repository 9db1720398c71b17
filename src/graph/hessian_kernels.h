// The kernels that index and sum the kept variables' normal equations.
#pragma once

#include "graph/grouping.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::graph {

/// The row of each of one slot's columns, in each run. A fixed one gets `no_row`.
struct ListRunRows {
  const Index* run_variables;
  std::size_t arity;
  const Placement* placements;
  int dimension;
  std::size_t columns;
  Index no_row;
  Index* rows;

  TIEPOINT_HD void operator()(std::size_t run) const {
    const Placement placement = placements[run_variables[run * arity]];
    Index next = placement.first_row;
    for (int i = 0; i < dimension; ++i) {
      rows[run * columns + i] = is_free(placement.free, i) ? next++ : no_row;
    }
  }
};

/// For each column of each run: the entries to which its moments belong, as keys (row, column).
/// Column `size` is the right-hand side, and row `size` takes what is fixed.
struct ListMoments {
  const Index* rows;
  Index columns;
  Index size;
  int shift;
  Index first_moment;
  Key* keys;
  Index* moments;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const auto run = static_cast<Index>(item / columns);
    const auto a = static_cast<Index>(item % columns);
    for (Index b = 0; b <= columns; ++b) {
      const Index col = b < columns ? rows[item - a + b] : size;
      const Key row = b < columns && col == size ? size : rows[item];
      keys[item * (columns + 1) + b] = row << shift | col;
      moments[item * (columns + 1) + b] =
          first_moment + run * moment_count(columns) + packed_index(a, b);
    }
  }
};

struct ListRunKeys {
  const Key* keys;
  const Index* starts;
  Key* run_keys;
  TIEPOINT_HD void operator()(std::size_t run) const { run_keys[run] = keys[starts[run]]; }
};

/// A symmetric matrix in compressed rows, with both triangles. Each row has its diagonal, and ends
/// with its entry of the right-hand side.
struct HessianView {
  const Index* row_starts;
  const Key* keys;
  int shift;
  double* values;
  double* diagonal;

  [[nodiscard]] TIEPOINT_INLINE Index row(std::size_t entry) const {
    return static_cast<Index>(keys[entry] >> shift);
  }
  [[nodiscard]] TIEPOINT_INLINE Index col(std::size_t entry) const {
    return static_cast<Index>(keys[entry] & ((Key{1} << shift) - 1));
  }
  [[nodiscard]] TIEPOINT_INLINE double descent(std::size_t of_row) const {
    return values[row_starts[of_row + 1] - 1];
  }

  /// Calls `body(column, value)` for the row's entries, with the diagonal damped.
  template <class Group, class Body>
  TIEPOINT_INLINE void for_each_entry(Group& group, Index of_row, double damping, Body body) const {
    const Index first = row_starts[of_row];
    group.for_each(row_starts[of_row + 1] - 1 - first, [&](Index i) {
      const Index column = col(first + i);
      const double value = values[first + i];
      body(column, column == of_row ? LandmarkBlock::damp(value, damping) : value);
    });
  }
};

struct SumHessianEntries {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 4096;
  const Index* starts;
  const Index* sources;
  const double* moments;
  HessianView hessian;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t entry) const {
    const Index first = starts[entry];
    double partial = 0;
    group.for_each(starts[entry + 1] - first,
                   [&](Index i) { partial += moments[sources[first + i]]; });
    const double total = group.sum(partial);
    if (group.rank() != 0) return;
    hessian.values[entry] = total;
    if (hessian.row(entry) == hessian.col(entry)) hessian.diagonal[hessian.row(entry)] = total;
  }
};

}  // namespace tiepoint::graph
