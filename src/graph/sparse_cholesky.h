// Sparse symmetric positive definite systems, on the CPU.
#pragma once

#include "graph/supernodes.h"

namespace tiepoint::graph {

/// A left-looking supernodal factorisation. Each entry takes its updates from one thread
/// in a fixed order, so the bits do not depend on the number of threads.
class SparseCholesky {
 public:
  /// The rows [first, end) of the node `source` are columns of a later node.
  struct Update {
    Index source;
    Index first;
    Index end;
  };

  /// The nodes [first, end).
  struct Task {
    Index first;
    Index end;
  };

  explicit SparseCholesky(Supernodes shape);

  /// Whether an entry is stored. Of two that mirror each other, one is.
  [[nodiscard]] bool stores(Index row, Index col) const {
    return shape_.position[row] >= shape_.position[col];
  }
  /// Where an entry of the pattern that is stored lies among the values.
  [[nodiscard]] std::size_t locate(Index row, Index col) const;

  /// Zeroes the values, which the caller then writes.
  std::span<double> reset();

  void factorise();

  /// Replaces a right-hand side by the solution, which is not finite if the matrix was not positive
  /// definite.
  void solve(std::span<double> vector) const;

  /// The `count` × `count` block of the inverse that starts at a row; those rows are one block.
  /// `scratch` has a zero for each row, before and after.
  [[nodiscard]] std::vector<double> inverse_block(Index first_row, Index count,
                                                  std::span<double> scratch) const;

 private:
  void substitute_forward(Index column, std::span<double> x) const;
  void list_updates();
  void schedule();
  void factorise_panel(Index index, bool has_threads);

  Supernodes shape_;
  std::vector<double> values_;
  std::vector<std::vector<Update>> updates_;  // For each node.
  std::vector<std::vector<Task>> rounds_;     // A round's tasks need only earlier rounds.
};

}  // namespace tiepoint::graph
