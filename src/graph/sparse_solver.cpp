#include <algorithm>

#include "graph/linear_solver.h"
#include "graph/sparse_cholesky.h"

namespace tiepoint::graph {
namespace {

/// An array of the stream's device, as the host can read it.
template <class T>
std::span<const T> on_host(const T* first, std::size_t count, std::vector<T>& room,
                           const Stream& stream) {
  if (!stream.is_cuda()) return {first, count};
  room = to_host(std::span(first, count), stream);
  return room;
}

/// Where the Hessian has entries, on the host.
class Pattern {
 public:
  explicit Pattern(SchurSystem& system) : view_(system.view().hessian) {
    const auto starts =
        on_host(view_.row_starts, system.ordering().rows() + 1, starts_, system.stream());
    view_.row_starts = starts.data();
    view_.keys = on_host(view_.keys, starts.back(), keys_, system.stream()).data();
  }

  /// Calls `body(entry, column)`, but not for the right-hand side.
  template <class Body>
  void for_each_entry(Index row, Body body) const {
    for (Index i = view_.row_starts[row]; i + 1 < end(row); ++i) body(i, view_.col(i));
  }
  [[nodiscard]] Index end(Index row) const { return view_.row_starts[row + 1]; }

 private:
  HessianView view_;
  std::vector<Index> starts_;
  std::vector<Key> keys_;
};

std::optional<Supernodes> analyse(const Pattern& pattern, const Ordering& ordering) {
  std::vector<Index> block_rows;
  std::vector<Index> block_of_row;
  std::vector<BlockPair> pairs;
  for (const Placement& variable : ordering.placements()) {
    if (variable.rows == 0) continue;
    const auto block = static_cast<Index>(block_rows.size());
    pattern.for_each_entry(variable.first_row, [&](Index /*entry*/, Index col) {
      if (col >= variable.first_row || (col > 0 && block_of_row[col - 1] == block_of_row[col])) {
        return;
      }
      pairs.push_back({block, block_of_row[col]});
    });
    block_rows.push_back(variable.rows);
    block_of_row.resize(block_of_row.size() + variable.rows, block);
  }
  return find_supernodes(block_rows, pairs);
}

class SparseSolver final : public LinearSolver {
 public:
  SparseSolver(SchurSystem& system, const Pattern& pattern, Supernodes shape)
      : system_(system),
        cholesky_(std::move(shape)),
        solution_(system.ordering().rows(), system.stream()) {
    // By columns, which the pattern's symmetry allows, so that the values are written in order.
    for (Index col = 0; col < solution_.size(); ++col) {
      pattern.for_each_entry(col, [&](Index entry, Index row) {
        if (!cholesky_.stores(row, col)) return;
        (row == col ? diagonal_ : others_).push_back({entry, cholesky_.locate(row, col)});
      });
      descents_.push_back(pattern.end(col) - 1);
    }
  }

  const double* solve(double /*tolerance*/) override {
    std::vector<double> step = factorise();
    cholesky_.solve(step);
    copy(step, solution_.data(), system_.stream());
    return solution_.data();
  }

  DiagonalBlocks inverse_blocks(std::span<const Placement> blocks) override {
    std::vector<double> column = factorise();
    DiagonalBlocks result;
    for (const Placement& block : blocks) {
      const auto own = std::span(column).subspan(block.first_row, block.rows);
      for (double& entry : own) {
        std::ranges::fill(column, 0);
        entry = 1;
        cholesky_.solve(column);
        result.insert(result.end(), own.begin(), own.end());
      }
    }
    return result;
  }

 private:
  /// From an entry of the Hessian to a value of the factor.
  struct Move {
    Index from;
    std::size_t to;
  };

  /// Returns the right-hand side.
  std::vector<double> factorise() {
    const SchurView view = system_.view();
    std::vector<double> room;
    const auto entries = on_host<double>(
        view.hessian.values, descents_.empty() ? 0 : descents_.back() + 1, room, system_.stream());
    const std::span<double> values = cholesky_.reset();
    for (const auto [from, to] : others_) values[to] = entries[from];
    for (const auto [from, to] : diagonal_) {
      values[to] = LandmarkBlock::damp(entries[from], view.damping);
    }
    cholesky_.factorise();
    std::vector<double> descent(descents_.size());
    std::ranges::transform(descents_, descent.begin(), [&](Index from) { return entries[from]; });
    return descent;
  }

  SchurSystem& system_;
  SparseCholesky cholesky_;
  std::vector<Move> diagonal_;
  std::vector<Move> others_;
  std::vector<Index> descents_;  // Each row's entry of the right-hand side.
  Buffer<double> solution_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_sparse_solver(SchurSystem& system) {
  const Pattern pattern(system);
  std::optional<Supernodes> shape = analyse(pattern, system.ordering());
  if (!shape) return nullptr;
  return std::make_unique<SparseSolver>(system, pattern, std::move(*shape));
}

}  // namespace tiepoint::graph
