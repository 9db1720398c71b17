// The shape of a sparse Cholesky factor, found from the matrix's pattern alone.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/layout.h"

namespace tiepoint::graph {

/// Two blocks of rows that share an entry.
struct BlockPair {
  Index a;
  Index b;
};

/// Consecutive columns of the factor that have the same rows: a dense panel, stored by columns.
struct Supernode {
  Index first_column;
  Index columns;
  Index rows;             ///< Its own columns come first.
  Index parent;           ///< Owns its first other row; a root is its own.
  std::size_t first_row;  ///< In Supernodes::rows.
  std::size_t first_value;
};

/// Children come before their parents, and a subtree's nodes are consecutive.
struct Supernodes {
  /// A kernel may read so many values past a panel's end.
  static constexpr std::size_t kPadding = 12;

  std::vector<Index> position;  ///< Of each of the matrix's rows in the order of elimination.
  std::vector<Index> node_of_column;
  std::vector<Supernode> nodes;
  std::vector<Index> rows;  ///< Rising for each node.
  std::size_t value_count = 0;
};

/// Orders a symmetric matrix's blocks by approximate minimum degree. Each has one row or more, and
/// a pair may come twice or either way round. Empty if the factor would fill in so much that
/// conjugate gradients are the better way.
std::optional<Supernodes> find_supernodes(std::span<const Index> block_rows,
                                          std::span<const BlockPair> pairs);

}  // namespace tiepoint::graph
