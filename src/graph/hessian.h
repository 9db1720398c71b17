// The kept variables' own normal equations: H = Jₖᵀ Jₖ as a block-sparse matrix, and −Jₖᵀ r.
#pragma once

#include <vector>

#include "graph/hessian_kernels.h"
#include "graph/jacobians.h"

namespace tiepoint::graph {

class Hessian {
 public:
  /// Conjugate gradients need only the blocks on the diagonal.
  Hessian(const IndexedProblem& indexed, bool is_diagonal);

  /// For the section that is loaded.
  void sum_moments(const Jacobians& jacobians, std::size_t section);
  /// After the moments of all sections.
  void assemble();

  /// A section's runs, and how many they are. Once H is assembled, the first column of their
  /// moments is free to carry another product Jₖᵀ y to sum_first_column().
  [[nodiscard]] std::pair<Runs, std::size_t> runs(std::size_t batch, std::size_t section);
  void sum_first_column(double* kept_coordinates) const;

  [[nodiscard]] const HessianView& view() const { return view_; }
  [[nodiscard]] std::span<const Block> blocks() const {
    return std::span(host_blocks_).first(host_blocks_.size() - 1);
  }
  [[nodiscard]] std::span<const double> values() const { return values_; }

  /// For each kept coordinate, the largest that its diagonal has been, up to `scale_memory` times
  /// what it is. Damping by this keeps a coordinate from running away as the cost goes flat along
  /// it.
  double scale_memory = 1;
  [[nodiscard]] const double* scales() const { return scales_.data(); }
  [[nodiscard]] const double* descent() const { return descent_.data(); }

 private:
  template <class Body>
  void for_each_term(bool is_diagonal, Body body) const;

  const IndexedProblem& indexed_;
  std::vector<Index> columns_;  // Of each batch's moments.
  std::vector<std::size_t> first_moments_;
  std::vector<Block> host_blocks_;  // And one more, that ends the last.
  Buffer<double> moments_;
  Buffer<Term> terms_;
  Buffer<Block> blocks_;
  Buffer<Index> row_starts_;
  Buffer<double> values_;
  Buffer<double> scales_;
  Buffer<double> descent_;
  HessianView view_{};
};

}  // namespace tiepoint::graph
