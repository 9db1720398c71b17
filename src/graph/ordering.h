// Which rows of the reduced system belong to which kept variable.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tiepoint::graph {

/// Kept variables are numbered through all sets, in the order in which those were added. A fixed
/// coordinate has no row, nor has a variable without factors.
class Ordering {
 public:
  explicit Ordering(const Graph& graph);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index first_variable(const VariableSet* set) const { return firsts_.at(set); }
  [[nodiscard]] std::span<const Placement> placements() const { return placements_; }
  [[nodiscard]] const Placement* device_placements() const { return device_placements_.data(); }

 private:
  Index rows_ = 0;
  std::unordered_map<const VariableSet*, Index> firsts_;
  std::vector<Placement> placements_;
  Buffer<Placement> device_placements_;
};

}  // namespace tiepoint::graph
