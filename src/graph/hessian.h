// The kept variables' own normal equations: H = Jₖᵀ Jₖ and −Jₖᵀ r, as a sparse matrix.
#pragma once

#include <vector>

#include "graph/hessian_kernels.h"
#include "graph/ordering.h"

namespace tiepoint::graph {

class Hessian {
 public:
  Hessian(const Graph& graph, const Ordering& ordering);

  /// Where a batch writes the moments of its runs.
  [[nodiscard]] double* moments(std::size_t batch) { return moments_.data() + firsts_[batch]; }
  /// Sums all batches' moments into the entries.
  void assemble();

  [[nodiscard]] const HessianView& view() const { return view_; }

 private:
  std::vector<std::size_t> firsts_;
  Buffer<double> moments_;
  Buffer<Index> sources_;  // The moments, by entry.
  Buffer<Index> source_starts_;
  Buffer<Key> keys_;
  Buffer<Index> row_starts_;
  Buffer<double> values_;
  Buffer<double> diagonal_;
  HessianView view_{};
};

}  // namespace tiepoint::graph
