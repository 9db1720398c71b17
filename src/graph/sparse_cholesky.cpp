#include "graph/sparse_cholesky.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/detail/lanes.h"

namespace tiepoint::graph {
namespace {

using Update = SparseCholesky::Update;
using Four = Lanes<double, 4>;

constexpr double kLeastWork = 1e5;  // Products that are worth a thread.

// A tile's sums fill nine registers, and its sides suit variables of three or six coordinates.
constexpr Index kTileRows = 12;
constexpr Index kTileColumns = 3;
static_assert(kTileRows <= Supernodes::kPadding);
using TileSums = Four[kTileColumns][kTileRows / 4];

/// The products of a panel's rows from `row` with those from `col`, over `depth` columns.
TIEPOINT_INLINE void multiply_rows(const double* panel, std::size_t height, Index depth, Index row,
                                   Index col, TileSums& sums) {
  Four partial[kTileColumns][kTileRows / 4]{};
  for (Index k = 0; k < depth; ++k, panel += height) {
    TIEPOINT_UNROLL
    for (Index j = 0; j < kTileColumns; ++j) {
      const Four factor = panel[col + j];
      TIEPOINT_UNROLL
      for (Index i = 0; i < kTileRows / 4; ++i) {
        partial[j][i] += Four::load(panel + row + 4 * i) * factor;
      }
    }
  }
  TIEPOINT_UNROLL
  for (Index i = 0; i < kTileColumns * 3; ++i) sums[i / 3][i % 3] = partial[i / 3][i % 3];
}

/// Subtracts `count` sums from a column, at rising places.
TIEPOINT_INLINE void subtract(const Four* sums, const Index* places, Index count, double* column) {
  for (Index i = 0; i < count; i += 4) {
    if (i + 4 <= count && places[i + 3] == places[i] + 3) {
      (Four::load(column + places[i]) - sums[i / 4]).store(column + places[i]);
    } else {
      for (Index k = i; k < min(i + 4, count); ++k) column[places[k]] -= sums[i / 4].values[k - i];
    }
  }
}

/// The rows [first, end) of a panel.
struct Slice {
  Index first;
  Index end;
};

/// Works on some of a panel's rows, `step` of them an item. Each entry takes the same operations
/// however the rows are divided. What lands above the diagonal is never used.
struct FactoriseRows {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 1;
  const Supernode* nodes;
  const Index* rows;
  double* values;
  Index own;
  Slice all;
  Index step;
  std::span<const Update> updates;
  bool finishes;  ///< Needs the rows of the node's own columns to be finished, or in the item.

  void operator()(std::size_t item) const {
    const Supernode& node = nodes[own];
    const auto first_row = static_cast<Index>(all.first + item * step);
    const Slice slice{first_row, min(first_row + step, all.end)};
    for (const Update& update : updates) {
      const Supernode& source = nodes[update.source];
      apply(update, source.columns, {reach(update, slice.first), reach(update, slice.end)});
    }
    if (!finishes) return;
    for (Index first = 0; first < node.columns; first += kTileColumns) {
      const Update strip{own, first, min(first + kTileColumns, node.columns)};
      if (first > 0) apply(strip, first, {max(first, slice.first), slice.end});
      finish(strip, slice);
    }
  }

  /// The first of the source's rows that lands on the node's row `row` or below.
  [[nodiscard]] Index reach(const Update& update, Index row) const {
    const Supernode& source = nodes[update.source];
    if (row == 0) return update.first;
    if (row == nodes[own].rows) return source.rows;
    const Index* first = rows + source.first_row;
    return std::lower_bound(first, first + source.rows, rows[nodes[own].first_row + row]) - first;
  }

  /// Subtracts the share of a slice of the source's first `depth` columns.
  void apply(Update update, Index depth, Slice slice) const {
    const Supernode& source = nodes[update.source];
    const Supernode& target = nodes[own];
    const Index* source_rows = rows + source.first_row;
    const Index* target_rows = rows + target.first_row;
    const Index* next = target_rows;
    for (Index row = slice.first; row < slice.end; row += kTileRows) {
      const Index count = min(kTileRows, slice.end - row);
      Index places[kTileRows];
      for (Index i = 0; i < count; ++i) {
        const Index wanted = source_rows[row + i];
        if (*next != wanted) next = std::lower_bound(next, target_rows + target.rows, wanted);
        places[i] = static_cast<Index>(next++ - target_rows);
      }
      for (Index col = update.first; col < min(update.end, row + count); col += kTileColumns) {
        const Index width = min(kTileColumns, update.end - col);
        const auto target_column = [&](Index j) {
          return column(source_rows[col + j] - target.first_column);
        };
        for (Index j = 0; j < width; ++j) {
          __builtin_prefetch(target_column(j) + places[0]);
          __builtin_prefetch(target_column(j) + places[count - 1]);
        }
        TileSums sums;
        multiply_rows(values + source.first_value, source.rows, depth, row, col, sums);
        for (Index j = 0; j < width; ++j) subtract(sums[j], places, count, target_column(j));
      }
    }
  }

  /// Factorises a few columns that have had the updates of all before them.
  void finish(Update strip, Slice slice) const {
    const std::size_t end = slice.end;
    for (Index col = strip.first; col < strip.end; ++col) {
      double* entries = column(col);
      for (Index k = strip.first; k < col; ++k) {
        const double* earlier = column(k);
        const double factor = earlier[col];
        for (std::size_t row = max(col, slice.first); row < end; ++row) {
          entries[row] -= earlier[row] * factor;
        }
      }
      if (col >= slice.first) entries[col] = sqrt(entries[col]);
      const double scale = 1 / entries[col];
      for (std::size_t row = max(col + 1, slice.first); row < end; ++row) entries[row] *= scale;
    }
  }

  [[nodiscard]] double* column(std::size_t col) const {
    return values + nodes[own].first_value + col * nodes[own].rows;
  }
};

/// A column of the factor: its entries from the diagonal down, and their rows.
std::pair<std::span<const double>, const Index*> column_of(const Supernodes& shape,
                                                           std::span<const double> values,
                                                           Index column) {
  const Supernode& node = shape.nodes[shape.node_of_column[column]];
  const std::size_t own = column - node.first_column;
  return {values.subspan(node.first_value + own * node.rows + own, node.rows - own),
          &shape.rows[node.first_row + own]};
}

}  // namespace

SparseCholesky::SparseCholesky(Supernodes shape) : shape_(std::move(shape)) {
  list_updates();
  schedule();
}

void SparseCholesky::list_updates() {
  updates_.resize(shape_.nodes.size());
  for (Index source = 0; source < shape_.nodes.size(); ++source) {
    const Supernode& node = shape_.nodes[source];
    for (Index row = node.columns; row < node.rows; ++row) {
      auto& updates = updates_[shape_.node_of_column[shape_.rows[node.first_row + row]]];
      if (updates.empty() || updates.back().source != source) updates.push_back({source, row, row});
      ++updates.back().end;
    }
  }
}

void SparseCholesky::schedule() {
  const std::vector<Supernode>& nodes = shape_.nodes;
  std::vector<std::size_t> earliest_round(nodes.size());
  Index first = 0;
  std::size_t round = 0;
  double work = 0;
  const auto end_task = [&](Index end) {
    rounds_.resize(max(rounds_.size(), round + 1));
    rounds_[round].push_back({first, end});
    for (; first < end; ++first) {
      std::size_t& parents = earliest_round[nodes[first].parent];
      parents = max(parents, round + 1);
    }
    round = 0;
    work = 0;
  };
  for (Index i = 0; i < nodes.size(); ++i) {
    const bool starts_subtree = updates_[i].empty();
    if (starts_subtree ? work > kLeastWork || round > 0
                       : work > kLeastWork && earliest_round[i] > round) {
      end_task(i);
    }
    round = max(round, earliest_round[i]);
    work += square(static_cast<double>(nodes[i].rows)) * nodes[i].columns;
  }
  end_task(static_cast<Index>(nodes.size()));
}

std::size_t SparseCholesky::locate(Index row, Index col) const {
  const Index column = shape_.position[col];
  const Supernode& node = shape_.nodes[shape_.node_of_column[column]];
  const Index* rows = shape_.rows.data() + node.first_row;
  return node.first_value + std::size_t{column - node.first_column} * node.rows +
         (std::lower_bound(rows, rows + node.rows, shape_.position[row]) - rows);
}

std::span<double> SparseCholesky::reset() {
  values_.assign(shape_.value_count, 0);
  return values_;
}

void SparseCholesky::factorise() {
  const bool has_threads = thread_count() > 1;
  for (const std::vector<Task>& tasks : rounds_) {
    parallel_for(tasks.size(), [&](std::size_t task) {
      for (Index i = tasks[task].first; i < tasks[task].end; ++i) factorise_panel(i, has_threads);
    });
  }
}

void SparseCholesky::factorise_panel(Index index, bool has_threads) {
  const Supernode& node = shape_.nodes[index];
  const auto run = [&](Slice slice, Index step, std::span<const Update> updates, bool finishes) {
    tiepoint::detail::launch_cpu(
        divide_up(slice.end - slice.first, step),
        FactoriseRows{shape_.nodes.data(), shape_.rows.data(), values_.data(), index, slice, step,
                      updates, finishes});
  };
  // Near the root, there are too few panels for the threads, and those hold most of the work.
  double work = 0;
  for (const auto [source, first, end] : updates_[index]) {
    const Supernode& from = shape_.nodes[source];
    work += static_cast<double>(from.rows - first) * (end - first) * from.columns;
  }
  if (!has_threads || work < 4 * kLeastWork) {
    run({0, node.rows}, node.rows, updates_[index], true);
    return;
  }
  constexpr Index kStep = 2 * kTileRows;
  run({0, node.rows}, kStep, updates_[index], false);
  run({0, node.columns}, node.columns, {}, true);
  run({node.columns, node.rows}, kStep, {}, true);
}

void SparseCholesky::substitute_forward(Index column, std::span<double> x) const {
  const auto [entries, rows] = column_of(shape_, values_, column);
  const double solved = x[column] /= entries[0];
  for (std::size_t i = 1; i < entries.size(); ++i) x[rows[i]] -= entries[i] * solved;
}

void SparseCholesky::solve(std::span<double> vector) const {
  std::vector<double> x(vector.size());
  for (std::size_t i = 0; i < x.size(); ++i) x[shape_.position[i]] = vector[i];
  const auto size = static_cast<Index>(x.size());
  for (Index column = 0; column < size; ++column) substitute_forward(column, x);
  for (Index column = size; column-- > 0;) {
    const auto [entries, rows] = column_of(shape_, values_, column);
    double known = 0;
    for (std::size_t i = entries.size(); --i > 0;) known += entries[i] * x[rows[i]];
    x[column] = (x[column] - known) / entries[0];
  }
  for (std::size_t i = 0; i < x.size(); ++i) vector[i] = x[shape_.position[i]];
}

std::vector<double> SparseCholesky::inverse_block(Index first_row, Index count,
                                                  std::span<double> scratch) const {
  // The block is YᵀY, where Y = L⁻¹ [its unit vectors] is zero but on the path to the root.
  std::vector<Index> path{shape_.position[first_row]};
  while (column_of(shape_, values_, path.back()).first.size() > 1) {
    path.push_back(column_of(shape_, values_, path.back()).second[1]);
  }
  std::vector<std::vector<double>> y(count);
  for (Index i = 0; i < count; ++i) {
    scratch[shape_.position[first_row + i]] = 1;
    for (const Index column : path) {
      substitute_forward(column, scratch);
      y[i].push_back(std::exchange(scratch[column], 0));
    }
  }
  std::vector<double> block;
  for (const auto& left : y) {
    for (const auto& right : y) {
      block.push_back(std::inner_product(left.begin(), left.end(), right.begin(), 0.0));
    }
  }
  return block;
}

}  // namespace tiepoint::graph
