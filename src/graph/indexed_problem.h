// A problem with its indices, and the passes that call the kernels of its types.
#pragma once

#include <vector>

#include "graph/ordering.h"
#include "graph/plan.h"

namespace tiepoint::graph {

/// The problem must outlive it, and gain nothing meanwhile. Only the constructor synchronises.
class IndexedProblem {
 public:
  IndexedProblem(Problem& problem, const Plan& plan, bool keeps_origins = false);

  [[nodiscard]] Problem& problem() const { return problem_; }
  [[nodiscard]] const Stream& stream() const { return problem_.stream; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Ordering& ordering() const { return ordering_; }
  [[nodiscard]] std::span<const BatchIndex> indices() const { return indices_; }
  [[nodiscard]] std::size_t batch_count() const { return indices_.size(); }

  /// One, unless Jacobians are recomputed.
  [[nodiscard]] std::size_t sections() const { return sections_; }
  /// The first of a section's landmarks, and how many they are.
  [[nodiscard]] std::pair<Index, Index> landmarks_of(std::size_t section) const;

  [[nodiscard]] std::span<const SlotArrays> slots(std::size_t batch) const { return slots_[batch]; }
  [[nodiscard]] const SlotArrays* device_slots(std::size_t batch) const {
    return device_slots_[batch].data();
  }

  /// Writes the cost of the current or of the trial state to the device's memory.
  void queue_cost(bool of_trial, double* cost) const;

  /// At the current state.
  void write_rows(std::size_t batch, std::size_t section, void* rows) const;

  void try_step(const double* step) const;
  void accept_trial() const { problem_.current = 1 - problem_.current; }

 private:
  [[nodiscard]] detail::FactorWork work(std::size_t batch, std::size_t section, int version) const;

  Problem& problem_;
  Plan plan_;
  std::size_t sections_;
  std::vector<BatchIndex> indices_;
  Ordering ordering_;
  std::vector<std::vector<SlotArrays>> slots_;
  std::vector<Buffer<SlotArrays>> device_slots_;
};

}  // namespace tiepoint::graph
