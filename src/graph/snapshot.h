// A graph's variables and active factors, on their way to a Problem.
#pragma once

#include <string_view>
#include <vector>

#include "graph/plan.h"
#include "graph/pools.h"

namespace tiepoint::graph {

/// Set i is the graph's variable pool i, with all its places. The graph must not change meanwhile.
class Snapshot {
 public:
  struct Batch {
    const FactorPool* pool;
    std::size_t size;
    std::vector<Index> places;  ///< Of the active factors; empty if those are all.
  };

  explicit Snapshot(const AnyGraph::Content& content);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::span<const Batch> batches() const { return batches_; }

  /// On the device that `request` names, or for "auto" the one that suits.
  [[nodiscard]] Problem problem(const Plan& plan, std::string_view request) const;

 private:
  [[nodiscard]] Device choose(const Plan& plan, std::string_view request) const;

  const AnyGraph::Content& content_;
  std::vector<Batch> batches_;
  Shape shape_;
};

}  // namespace tiepoint::graph
