// Where each variable stands in a step, and in the matrix of a direct solve.
#pragma once

#include <span>
#include <vector>

#include "graph/batch_index.h"

namespace tiepoint::graph {

/// A step has every coordinate of the kept sets, in their order, and then three for each landmark.
/// Kept variables are numbered through all sets. A fixed coordinate has no row, nor has a variable
/// without factors.
struct Ordering {
  Ordering(const Problem& problem, std::span<const BatchIndex> indices,
           std::optional<std::size_t> landmarks);

  [[nodiscard]] std::size_t coordinates() const {
    return kept_coordinates + 3 * std::size_t{landmark_count};
  }

  Index rows = 0;
  Index kept_coordinates = 0;
  Index landmark_count = 0;
  int widest = 1;  ///< The most coordinates of a kept variable.

  // Of each set.
  std::vector<Index> first_variables;
  std::vector<Index> first_coordinates;

  std::vector<Placement> placements;
  Buffer<Placement> device_placements;
  std::vector<Index> coordinate_of_row;
};

}  // namespace tiepoint::graph
