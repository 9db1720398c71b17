#include <algorithm>

#include "graph/linear_solver.h"
#include "graph/sparse_cholesky.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint::graph {
namespace {

/// An array of the stream's device, as the host can read it.
std::span<const double> on_host(std::span<const double> values, std::vector<double>& room,
                                const Stream& stream) {
  if (!stream.is_cuda()) return values;
  room = to_host(values, stream);
  return room;
}

std::optional<Supernodes> analyse(std::span<const Block> blocks, const Ordering& ordering) {
  std::vector<Index> block_rows;
  std::vector<Index> block_of_variable;
  for (const Placement& variable : ordering.placements) {
    block_of_variable.push_back(static_cast<Index>(block_rows.size()));
    if (variable.rows > 0) block_rows.push_back(variable.rows);
  }
  std::vector<BlockPair> pairs;
  for (const Block& block : blocks) {
    if (block.row_variable == block.col_variable) continue;
    pairs.push_back({block_of_variable[block.row_variable], block_of_variable[block.col_variable]});
  }
  return find_supernodes(block_rows, pairs);
}

class SparseSolver final : public LinearSolver {
 public:
  SparseSolver(NormalEquations& system, Supernodes shape)
      : system_(system), ordering_(system.ordering()), cholesky_(std::move(shape)) {
    for (const Block& block : system.hessian().blocks()) list_moves(block);
  }

  void linearize() override { system_.linearize(false); }

  void solve(Damping damping, double /*tolerance*/, double* step) override {
    factorise(damping);
    std::vector<double> room;
    const auto descent =
        on_host({system_.hessian().descent(), ordering_.kept_coordinates}, room, system_.stream());
    std::vector<double> rows(ordering_.rows);
    for (Index row = 0; row < rows.size(); ++row)
      rows[row] = descent[ordering_.coordinate_of_row[row]];
    cholesky_.solve(rows);
    std::vector<double> spread(descent.size());
    for (Index row = 0; row < rows.size(); ++row)
      spread[ordering_.coordinate_of_row[row]] = rows[row];
    copy(spread, step, system_.stream());
  }

  DiagonalBlocks inverse_blocks(Damping damping, std::span<const Placement> variables) override {
    factorise(damping);
    std::vector<std::vector<double>> blocks(variables.size());
    parallel_ranges(blocks.size(), 64, [&](std::size_t begin, std::size_t end) {
      std::vector<double> scratch(ordering_.rows);
      for (std::size_t i = begin; i < end; ++i) {
        if (variables[i].rows == 0) continue;
        blocks[i] = cholesky_.inverse_block(variables[i].first_row, variables[i].rows, scratch);
      }
    });
    DiagonalBlocks result;
    for (const auto& block : blocks) result.insert(result.end(), block.begin(), block.end());
    return result;
  }

 private:
  /// From a line of a block of the Hessian to consecutive values of a column of the factor.
  struct Move {
    std::size_t from;
    std::size_t to;
    FreeMask free;  ///< Of the line's entries, from the first on.
    Index stride;
    Index diagonal;  ///< The coordinate on whose diagonal entry it starts, or kNoIndex.
  };

  void list_moves(const Block& block) {
    Placement down = ordering_.placements[block.row_variable];
    Placement across = ordering_.placements[block.col_variable];
    std::uint16_t row_stride = across.dimension;
    std::uint16_t col_stride = 1;
    if (!cholesky_.stores(down.first_row, across.first_row)) {
      std::swap(down, across);
      std::swap(row_stride, col_stride);
    }
    const bool is_own = block.row_variable == block.col_variable;
    Index col = across.first_row;
    for (int j = 0; j < across.dimension; ++j) {
      if (!is_free(across.free, j)) continue;
      const int skipped = is_own ? j : 0;
      moves_.push_back({block.first_value + skipped * row_stride + j * col_stride,
                        cholesky_.locate(is_own ? col : down.first_row, col), down.free >> skipped,
                        row_stride, is_own ? across.first_coordinate + j : kNoIndex});
      ++col;
    }
  }

  void factorise(Damping damping) {
    std::vector<double> room;
    const auto entries = on_host(system_.hessian().values(), room, system_.stream());
    std::vector<double> more_room;
    const auto scales = on_host({system_.hessian().scales(), ordering_.kept_coordinates}, more_room,
                                system_.stream());
    const std::span<double> values = cholesky_.reset();
    for (const Move& move : moves_) {
      std::size_t from = move.from;
      std::size_t to = move.to;
      for (FreeMask left = move.free; left != 0; left >>= 1U, from += move.stride) {
        if ((left & 1U) != 0) values[to++] = entries[from];
      }
      if (move.diagonal != kNoIndex) values[move.to] += damping.added(scales[move.diagonal]);
    }
    cholesky_.factorise();
  }

  NormalEquations& system_;
  const Ordering& ordering_;
  SparseCholesky cholesky_;
  std::vector<Move> moves_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_sparse_solver(NormalEquations& system) {
  std::optional<Supernodes> shape = analyse(system.hessian().blocks(), system.ordering());
  if (!shape) return nullptr;
  return std::make_unique<SparseSolver>(system, std::move(*shape));
}

}  // namespace tiepoint::graph
