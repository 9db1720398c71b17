// The kernels that sum the kept variables' normal equations: first over each run, then by block.
#pragma once

#include "graph/layout.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::graph {

/// Some runs of a batch. A run's moments are the packed lower triangle of AᵀA, where A is the first
/// `columns` columns of its rows: up to the last of a kept variable.
struct Runs {
  const Index* starts;
  Index columns;
  double* moments;

  [[nodiscard]] TIEPOINT_INLINE Index quads() const { return (columns + 3) / 4; }
  [[nodiscard]] TIEPOINT_INLINE double* moments_of(std::size_t run) const {
    return moments + run * packed_index(columns, 0);
  }

  /// Shares out the calls `body(row)` for the run's rows.
  template <class Entry, class Group, class Body>
  TIEPOINT_INLINE void for_each_row(Group& group, const Rows<Entry>& rows, std::size_t run,
                                    Body body) const {
    const std::size_t first = rows.first_row(starts[run]);
    group.for_each((starts[run + 1] - starts[run]) * rows.residuals,
                   [&](Index i) { body(first + i); });
  }
};

/// A quad as T's, in packs of as many as the device has lanes.
template <class T, int N, class Entry>
TIEPOINT_INLINE Vector<Wide<T, N>, 4 / N> unpack(const Quad<Entry> quad) {
  Vector<Wide<T, N>, 4 / N> packs;
  TIEPOINT_UNROLL
  for (int k = 0; k < 4 / N; ++k) {
    packs[k] = convert<T>(Pack<N>{std::size_t{N} * k}.gather(
        [&](std::size_t i) { return static_cast<NumberOf<Entry>>(quad.entries[i]); }));
  }
  return packs;
}

/// An item is one 4 × 4 tile of one run's moments.
template <class Entry>
struct SumMoments {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 4;
  static constexpr std::size_t kGrain = 32;
  Rows<Entry> rows;
  Runs runs;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    constexpr int kN = Group::kLanes;
    using T = Wide<double, kN>;
    const Index tiles = packed_index(runs.quads(), 0);
    const std::size_t run = item / tiles;
    Index a = 0;
    auto b = static_cast<Index>(item - run * tiles);
    while (b > a) b -= ++a;

    Vector<T, 4 / kN> sums[4]{};
    runs.for_each_row(group, rows, run, [&](std::size_t row) {
      const Quad<Entry>* quads = rows.quads + row * rows.row_quads;
      const auto left = unpack<double, kN>(quads[a]);
      const auto right = unpack<double, kN>(quads[b]);
      TIEPOINT_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] += right * T(lane(left[i / kN], i % kN));
    });
    TIEPOINT_UNROLL
    for (Index i = 0; i < 4; ++i) {
      if (4 * a + i >= runs.columns) continue;
      double* target = runs.moments_of(run) + packed_index(4 * a + i, 4 * b);
      TIEPOINT_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (a == b && static_cast<Index>(j) > i) continue;
        const double total = group.sum(lane(sums[i][j / kN], j % kN));
        if (group.rank() == 0) target[j] = total;
      }
    }
  }
};

/// A block of one run's moments.
struct Term {
  std::size_t moments;
  Index first_row;
  Index first_col;
};

/// The entries that two kept variables share, row by row, with zeros for fixed coordinates.
struct Block {
  std::size_t first_value;
  Index first_term;
  Index row_variable;
  Index col_variable;
};

/// The blocks on and below the diagonal. A variable's own is the last of its row.
struct HessianView {
  const Placement* placements;
  const Index* row_starts;  ///< Of each variable's blocks.
  const Block* blocks;
  const Term* terms;
  const double* moments;
  double* values;
  int widest;

  /// For a variable that has rows.
  [[nodiscard]] TIEPOINT_INLINE const Block& own_block(std::size_t variable) const {
    return blocks[row_starts[variable + 1] - 1];
  }

  /// The sum of one entry of a block's terms. Column −1 is the moments' first, of the terms that
  /// lie on their diagonal.
  template <class Group>
  TIEPOINT_INLINE double sum(Group& group, const Block& block, int row, int col) const {
    double partial = 0;
    group.for_each((&block)[1].first_term - block.first_term, [&](Index i) {
      const Term term = terms[block.first_term + i];
      if (col < 0 && term.first_row != term.first_col) return;
      partial += moments[term.moments +
                         packed_index(term.first_row + row, col < 0 ? 0 : term.first_col + col)];
    });
    return group.sum(partial);
  }
};

/// An item is one row of one block.
struct SumBlocks {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 2048;
  HessianView hessian;
  double memory;
  double* scales;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Block& block = hessian.blocks[item / hessian.widest];
    const auto row = static_cast<int>(item % hessian.widest);
    const Placement down = hessian.placements[block.row_variable];
    const Placement across = hessian.placements[block.col_variable];
    if (row >= down.dimension) return;
    for (int col = 0; col < across.dimension; ++col) {
      const bool counts = is_free(down.free, row) && is_free(across.free, col);
      const double total = counts ? hessian.sum(group, block, row, col) : 0;
      if (group.rank() != 0) continue;
      hessian.values[block.first_value + row * across.dimension + col] = total;
      if (block.row_variable == block.col_variable && row == col) {
        double& scale = scales[down.first_coordinate + row];
        scale = min(max(scale, total), memory * total);
      }
    }
  }
};

/// Sums the moments' first column by coordinate. An item is one coordinate of one variable.
struct SumFirstColumn {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 4096;
  HessianView hessian;
  double* sums;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const std::size_t variable = item / hessian.widest;
    const auto row = static_cast<int>(item % hessian.widest);
    const Placement placement = hessian.placements[variable];
    if (row >= placement.dimension) return;
    const double total =
        is_free(placement.free, row) ? hessian.sum(group, hessian.own_block(variable), row, -1) : 0;
    if (group.rank() == 0) sums[placement.first_coordinate + row] = total;
  }
};

}  // namespace tiepoint::graph
