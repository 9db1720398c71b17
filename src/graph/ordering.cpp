#include "graph/ordering.h"

#include <bit>

#include "core/fail.h"

namespace tiepoint::graph {

Ordering::Ordering(const Problem& problem, std::span<const BatchIndex> indices,
                   std::optional<std::size_t> landmarks) {
  for (std::size_t i = 0; i < problem.sets.size(); ++i) {
    const VariableSet& set = problem.sets[i];
    first_variables.push_back(static_cast<Index>(placements.size()));
    first_coordinates.push_back(kept_coordinates);
    if (i == landmarks) continue;
    const auto dimension = static_cast<std::uint16_t>(set.type->dimension);
    if (kept_coordinates + std::size_t{set.size()} * dimension >= kNoIndex) {
      fail("the graph has too many variables: they may have 2³² coordinates in all");
    }
    widest = max<int>(widest, dimension);
    for (Index k = 0; k < set.size(); ++k, kept_coordinates += dimension) {
      placements.push_back({kept_coordinates, 0, 0, dimension, 0});
    }
  }
  if (landmarks) {
    first_coordinates[*landmarks] = kept_coordinates;
    landmark_count = problem.sets[*landmarks].size();
  }

  for (std::size_t batch = 0; batch < indices.size(); ++batch) {
    const Index* used = indices[batch].run_variables.data();
    for (const int slot : indices[batch].kept_slots) {
      const std::size_t set = problem.batches[batch].slots[slot].set;
      for (std::size_t run = 0; run < indices[batch].run_count(); ++run, ++used) {
        placements[first_variables[set] + *used].free = problem.sets[set].free[*used];
      }
    }
  }
  for (Placement& placement : placements) {
    placement.first_row = rows;
    placement.rows = std::popcount(placement.free);
    rows += placement.rows;
    for (int i = 0; i < placement.dimension; ++i) {
      if (is_free(placement.free, i)) coordinate_of_row.push_back(placement.first_coordinate + i);
    }
  }
  device_placements = to_device(placements, problem.stream);
}

}  // namespace tiepoint::graph
