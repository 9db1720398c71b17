// A graph's damped normal equations, with the landmarks eliminated. See docs/optimiser.md.
#pragma once

#include "graph/edges.h"
#include "graph/hessian.h"
#include "graph/schur_kernels.h"

namespace tiepoint::graph {

/// The graph must outlive it, and gain nothing meanwhile. Only the constructor synchronises.
class SchurSystem {
 public:
  explicit SchurSystem(const Graph& graph);

  /// At the graph's current state.
  void linearize();

  /// Raises the diagonal by the share `damping`, and eliminates the landmarks.
  void eliminate(double damping);

  /// The right-hand side of the reduced system. A solver first writes each part's share of
  /// W × whitened_descents to part_sums, in a pass over the couplings that it makes anyway.
  const double* reduce_descent();

  /// Completes a solution of the reduced system, and writes the fall in cost that it promises.
  Step back_substitute(const double* row_steps, double* gain);

  [[nodiscard]] const Stream& stream() const { return graph_.stream(); }
  [[nodiscard]] const Ordering& ordering() const { return ordering_; }
  [[nodiscard]] const Edges& edges() const { return edges_; }
  [[nodiscard]] std::size_t landmark_count() const { return blocks_.size(); }
  [[nodiscard]] SchurView view();

 private:
  const Graph& graph_;
  Ordering ordering_;
  Hessian hessian_;
  Edges edges_;
  double damping_ = 0;
  Buffer<FreeMask> landmark_free_;
  Buffer<LandmarkBlock> blocks_;
  Buffer<Coupling> couplings_;
  Buffer<Vec3f> whitened_descents_;
  Buffer<BandVector> part_sums_;
  Buffer<double> descent_;
  Buffer<Vec3d> landmark_steps_;
  Buffer<double> gains_;
};

}  // namespace tiepoint::graph
