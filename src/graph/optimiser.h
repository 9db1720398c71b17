// Minimising a graph's cost by the Levenberg-Marquardt method.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/linear_solver.h"

namespace tiepoint::graph {

enum class Method : std::uint8_t {
  kAutomatic,  ///< Whichever the graph's shape makes faster; sparse where there are no landmarks.
  kDense,
  kIterative,
};

struct Options {
  int max_iterations = 50;       ///< Steps that are tried, whether or not they are taken.
  double cost_tolerance = 1e-6;  ///< Stop when a step lowers the cost by less than this share.
  /// Called on the calling thread before each iteration. It may throw.
  std::function<void()> on_iteration;
  double first_damping = 1e-5;  ///< The share by which the first step raises the diagonal.
};

enum class Outcome : std::uint8_t {
  kConverged,
  kOutOfIterations,
  kFailed,  ///< The initial cost or its derivatives are not finite. The state is as it was.
};

struct Summary {
  Outcome outcome = Outcome::kFailed;
  int iterations = 0;
  double initial_cost = 0;
  double final_cost = 0;
};

/// Indexes a graph, which must outlive it and gain nothing meanwhile, and then moves its variables.
/// The gauge need not be fixed.
class Optimiser {
 public:
  explicit Optimiser(Graph& graph, Method method = Method::kAutomatic);

  Summary minimise(const Options& options = {});

  /// The marginal covariance of the step of each variable of a kept set, at the current state:
  /// dimension × dimension numbers each, zero for what is fixed or has no factor. Only what the
  /// gauge leaves alone has a meaningful one. It is cheapest for the set that was added last.
  /// Empty if the derivatives are not finite.
  std::optional<std::vector<double>> covariances(const VariableSet& set);

 private:
  struct Trial {
    double cost;
    double predicted_gain;
  };

  void queue_cost(Version version);
  Trial try_step(double damping, double tolerance);

  Graph& graph_;
  Method method_;
  SchurSystem system_;
  std::unique_ptr<LinearSolver> solver_;
  Buffer<double> run_costs_;
  Buffer<Trial> trial_;
};

}  // namespace tiepoint::graph
