#include "graph/ordering.h"

#include <bit>

namespace tiepoint::graph {

Ordering::Ordering(const Graph& graph) {
  for (const auto& set : graph.sets()) {
    firsts_[set.get()] = static_cast<Index>(placements_.size());
    if (!set->are_landmarks()) placements_.resize(placements_.size() + set->size());
  }
  for (const auto& batch : graph.batches()) {
    const auto& sets = batch->index().kept_sets;
    const std::vector<Index> used = to_host(batch->index().run_variables);
    for (std::size_t slot = 0; slot < sets.size(); ++slot) {
      const Index first = first_variable(sets[slot]);
      for (std::size_t i = slot; i < used.size(); i += sets.size()) {
        placements_[first + used[i]].free = sets[slot]->free()[used[i]];
      }
    }
  }
  for (Placement& placement : placements_) {
    placement.first_row = rows_;
    placement.rows = std::popcount(placement.free);
    rows_ += placement.rows;
  }
  device_placements_ = to_device(placements_, graph.stream());
}

}  // namespace tiepoint::graph
