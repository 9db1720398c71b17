#include "graph/graph.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace tiepoint::graph {

void Graph::add(std::unique_ptr<VariableSet> set) {
  if (set->are_landmarks()) {
    if (landmarks_ != nullptr) fail("a graph has one set of landmarks: add them all at once");
    landmarks_ = set.get();
  }
  sets_.push_back(std::move(set));
}

void Graph::check(std::span<const Slot> slots, Loss loss) const {
  if (!std::isfinite(loss.scale) || loss.scale <= 0) {
    fail("the scale of a loss must be positive and finite, not {}", loss.scale);
  }
  for (const Slot& slot : slots) {
    if (std::ranges::none_of(sets_, [&](const auto& set) { return set.get() == slot.set; })) {
      fail("a factor names variables of another graph: add them to this one");
    }
  }
}

}  // namespace tiepoint::graph
