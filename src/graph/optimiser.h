// Minimising a problem's cost.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/linear_solver.h"

namespace tiepoint::graph {

/// Indexes a problem, which must outlive it and gain nothing meanwhile, and then moves its
/// variables. The gauge need not be fixed.
class Optimiser {
 public:
  /// A variable of a set that is kept.
  struct Chosen {
    std::size_t set;
    Index variable;
  };

  Optimiser(Problem& problem, const Plan& plan);

  /// The plan has settled the options about the solver. After a failure, the states mean nothing.
  Summary minimise(const SolveOptions& options);

  /// The marginal covariance of each variable's step, at the current state: dimension × dimension
  /// numbers, zero for what is fixed. Only what the gauge leaves alone has a meaningful one. It is
  /// cheapest for the set that was added last. Empty if the derivatives are not finite. Conjugate
  /// gradients, if they may be used, understate the variances of a long chain. The plan's solver
  /// must be automatic.
  std::optional<std::vector<std::vector<double>>> covariances(std::span<const Chosen> variables,
                                                              bool may_iterate);

 private:
  struct Trial {
    double cost;
    double predicted_gain;
  };

  void choose_solver();
  Outcome search(const SolveOptions& options, Summary& summary);
  Trial try_step(Damping damping, double tolerance);
  bool is_stalled(double cost);

  IndexedProblem indexed_;
  NormalEquations system_;
  Solver solver_kind_;
  std::unique_ptr<LinearSolver> solver_;
  double least_damping_;
  Buffer<double> step_;
  Buffer<Trial> trial_;
};

}  // namespace tiepoint::graph
