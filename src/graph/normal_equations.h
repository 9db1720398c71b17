// A problem's linear model: its Jacobians, the kept variables' Hessian and the landmarks' blocks.
#pragma once

#include "graph/hessian.h"
#include "graph/landmark_kernels.h"

namespace tiepoint::graph {

class NormalEquations {
 public:
  explicit NormalEquations(const IndexedProblem& indexed);

  /// At the current state. A solver that passes over the landmarks' rows anyway may sum their
  /// blocks itself.
  void linearize(bool sums_landmarks);

  /// Writes the fall in cost that a solution of the damped equations promises.
  void predict_gain(const double* step, Damping damping, double* gain) const;

  [[nodiscard]] const IndexedProblem& indexed() const { return indexed_; }
  [[nodiscard]] const Ordering& ordering() const { return indexed_.ordering(); }
  [[nodiscard]] const Stream& stream() const { return indexed_.stream(); }
  [[nodiscard]] Jacobians& jacobians() { return jacobians_; }
  [[nodiscard]] Hessian& hessian() { return hessian_; }
  [[nodiscard]] std::span<LandmarkBlock> landmark_blocks() { return blocks_; }

  /// The batches that have a landmark.
  [[nodiscard]] std::span<const std::size_t> landmark_batches() const { return landmark_batches_; }

  /// Of the section that is loaded.
  template <class Entry>
  [[nodiscard]] LandmarkRows<Entry> landmark_rows(std::size_t batch, std::size_t section) const {
    const BatchIndex& index = indexed_.indices()[batch];
    return {jacobians_.rows<Entry>(batch),
            indexed_.landmarks_of(section).first,
            index.section_factors[section + 1] - 1,
            index.landmark_starts.data(),
            index.landmark_factors.data(),
            landmark_free_.data(),
            indexed_.slots(batch)[index.landmark_slot].first_column};
  }

 private:
  const IndexedProblem& indexed_;
  Jacobians jacobians_;
  Hessian hessian_;
  std::vector<std::size_t> landmark_batches_;
  Buffer<FreeMask> landmark_free_;
  Buffer<LandmarkBlock> blocks_;
};

}  // namespace tiepoint::graph
