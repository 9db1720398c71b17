// A factor graph: sets of variables and batches of factors, in a stream's memory.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "graph/factor_batch.h"

namespace tiepoint::graph {

/// For each factor of a batch, the index of one of its variables in `set`.
template <class V>
struct Among {
  const Variables<V>& set;
  Buffer<Index> indices;
};

/// See variables.h and factor.h for what the types must be, and instantiate.cuh for the GPU.
class Graph {
 public:
  explicit Graph(Stream stream) : stream_(std::move(stream)) {}

  /// Copies host states. `free` has a mask for each, or is empty if nothing is fixed. A graph has
  /// at most one set of landmarks.
  template <class V>
  const Variables<V>& add_variables(std::span<const typename V::State> initial,
                                    std::vector<FreeMask> free = {}) {
    auto set = std::make_unique<Variables<V>>(initial, std::move(free), stream_);
    const Variables<V>& added = *set;
    add(std::move(set));
    return added;
  }

  /// Adds a factor for each element of `data`. They may come in any order.
  template <class F, class... Vs>
    requires std::derived_from<F, Joins<Vs...>>
  void add_factors(const Buffer<typename F::Data>& data, Loss loss, Among<Vs>... variables) {
    const std::array slots{Slot{&variables.set, std::move(variables.indices)}...};
    check(slots, loss);
    batches_.push_back(std::make_unique<Factors<F>>(slots, data, loss, stream_));
  }

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] std::span<const std::unique_ptr<VariableSet>> sets() const { return sets_; }
  [[nodiscard]] std::span<const std::unique_ptr<FactorBatch>> batches() const { return batches_; }
  /// Null if there are none.
  [[nodiscard]] const VariableSet* landmarks() const { return landmarks_; }

 private:
  void add(std::unique_ptr<VariableSet> set);
  void check(std::span<const Slot> slots, Loss loss) const;

  Stream stream_;
  std::vector<std::unique_ptr<VariableSet>> sets_;
  std::vector<std::unique_ptr<FactorBatch>> batches_;
  const VariableSet* landmarks_ = nullptr;
};

}  // namespace tiepoint::graph
