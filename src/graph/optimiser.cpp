#include "graph/optimiser.h"

#include <algorithm>
#include <cmath>

#include "compute/algorithms.h"
#include "core/fail.h"

namespace tiepoint::graph {
namespace {

constexpr Index kMostDenseRows = 16384;  // A gigabyte.

bool is_dense_faster(const SchurSystem& system) {
  // A factorisation, against some fifty passes over the couplings.
  const double rows = system.ordering().rows();
  return rows <= 1024 ||
         (rows <= 4096 && rows * rows * rows <= 1e4 * system.edges().coupling_count);
}

std::unique_ptr<LinearSolver> make_solver(SchurSystem& system, Method method) {
  if (method == Method::kAutomatic && system.landmark_count() == 0) {
    if (auto sparse = make_sparse_solver(system)) return sparse;
  }
  if (method == Method::kIterative || (method == Method::kAutomatic && !is_dense_faster(system))) {
    return make_iterative_solver(system);
  }
  if (system.ordering().rows() > kMostDenseRows) {
    fail("a dense solve of {} unknowns is past the limit of {}: fix or share more of them",
         system.ordering().rows(), kMostDenseRows);
  }
  return make_dense_solver(system);
}

/// Couplings are rounded independently, so the reduced matrix errs by this share of its diagonal in
/// the directions of the gauge. Less damping could leave it indefinite.
double least_damping(const SchurSystem& system) {
  const double couplings = system.edges().coupling_count;
  return couplings == 0 ? 1e-14 : 5e-7 / std::sqrt(couplings);
}

/// The share by which the diagonal is raised, after Nielsen, "Damping parameter in Marquardt's
/// method" (1999), but quicker to fall.
class Damping {
 public:
  Damping(double first, double least) : least_(least), value_(first) {}

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] bool is_exhausted() const { return value_ > 1e16; }

  /// `quality` is the gain over the predicted gain.
  void accept(double quality) {
    value_ = max(least_, value_ * max(0.1, 1 - std::pow(2 * quality - 1, 3)));
    growth_ = kFirstGrowth;
  }

  void reject() {
    value_ *= growth_;
    growth_ *= 2;
    was_needed_ = true;
  }

  /// A small gain proves nothing while damping that was never needed holds back the weak
  /// directions. Returns whether there was any to drop.
  bool drop_needless() {
    if (was_needed_ || value_ <= 100 * least_) return false;
    value_ = 10 * least_;
    return true;
  }

 private:
  static constexpr double kFirstGrowth = 8;
  double least_;
  double value_;
  double growth_ = kFirstGrowth;
  bool was_needed_ = false;
};

std::size_t count_runs(const Graph& graph) {
  std::size_t runs = 0;
  for (const auto& batch : graph.batches()) runs += batch->index().run_count();
  return runs;
}

/// Spreads blocks of free coordinates over matrices of all of them.
std::vector<double> with_fixed_coordinates(const DiagonalBlocks& blocks,
                                           std::span<const Placement> placements, int dimension) {
  std::vector<double> result;
  auto next = blocks.begin();
  for (const Placement& placement : placements) {
    for (int i = 0; i < dimension * dimension; ++i) {
      const bool has_entry =
          is_free(placement.free, i / dimension) && is_free(placement.free, i % dimension);
      result.push_back(has_entry ? *next++ : 0);
    }
  }
  return result;
}

}  // namespace

Optimiser::Optimiser(Graph& graph, Method method)
    : graph_(graph),
      method_(method),
      system_(graph),
      solver_(make_solver(system_, method)),
      run_costs_(count_runs(graph), graph.stream()),
      trial_(1, graph.stream()) {}

Summary Optimiser::minimise(const Options& options) {
  queue_cost(Version::kCurrent);
  const double initial_cost = fetch(&trial_.data()->cost, graph_.stream());
  Summary summary{Outcome::kFailed, 0, initial_cost, initial_cost};
  if (!std::isfinite(initial_cost)) return summary;

  const auto finish = [&](Outcome outcome) {
    summary.outcome = outcome;
    return summary;
  };
  double& cost = summary.final_cost;
  Damping damping(options.first_damping, least_damping(system_));
  bool has_moved = true;
  bool was_solvable = false;
  double last_share = 1;
  while (summary.iterations < options.max_iterations && !damping.is_exhausted()) {
    if (options.on_iteration) options.on_iteration();
    ++summary.iterations;
    if (std::exchange(has_moved, false)) system_.linearize();
    const Trial trial = try_step(damping.value(), std::clamp(std::sqrt(last_share), 0.01, 0.1));
    was_solvable = was_solvable || std::isfinite(trial.predicted_gain);

    const double gain = cost - trial.cost;
    const double negligible = options.cost_tolerance * cost;
    if (gain > 0 && trial.predicted_gain > 0) {
      for (const auto& set : graph_.sets()) set->accept_trial();
      has_moved = true;
      last_share = gain / cost;
      cost = trial.cost;
      if (max(gain, trial.predicted_gain) > negligible) {
        damping.accept(gain / trial.predicted_gain);
      } else if (!damping.drop_needless()) {
        return finish(Outcome::kConverged);
      }
    } else if (std::abs(trial.predicted_gain) <= max(negligible, 1e-15 * cost)) {
      return finish(Outcome::kConverged);
    } else {
      damping.reject();
    }
  }
  if (summary.iterations > 0 && !was_solvable) return finish(Outcome::kFailed);
  return finish(damping.is_exhausted() ? Outcome::kConverged : Outcome::kOutOfIterations);
}

std::optional<std::vector<double>> Optimiser::covariances(const VariableSet& set) {
  if (set.are_landmarks()) fail("landmarks are eliminated, and so have no covariances");
  const auto placements =
      system_.ordering().placements().subspan(system_.ordering().first_variable(&set), set.size());

  // Conjugate gradients take a whole solve for each row.
  constexpr Index kMostIterativeRows = 64;
  Index rows = 0;
  for (const Placement& placement : placements) rows += placement.rows;
  std::unique_ptr<LinearSolver> dense;
  if (method_ == Method::kAutomatic && system_.landmark_count() > 0 && !is_dense_faster(system_) &&
      (rows > kMostIterativeRows || system_.ordering().rows() <= 4096)) {
    dense = make_solver(system_, Method::kDense);
  }

  system_.linearize();
  constexpr int kAttempts = 5;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    system_.eliminate(least_damping(system_) * std::pow(10, attempt));
    const DiagonalBlocks blocks = (dense ? dense : solver_)->inverse_blocks(placements);
    if (std::ranges::all_of(blocks, [](double entry) { return std::isfinite(entry); })) {
      return with_fixed_coordinates(blocks, placements, set.dimension());
    }
  }
  return std::nullopt;
}

void Optimiser::queue_cost(Version version) {
  double* next = run_costs_.data();
  for (const auto& batch : graph_.batches()) {
    batch->evaluate(version, next);
    next += batch->index().run_count();
  }
  sum(run_costs_, &trial_.data()->cost, graph_.stream());
}

Optimiser::Trial Optimiser::try_step(double damping, double tolerance) {
  system_.eliminate(damping);
  const Step step =
      system_.back_substitute(solver_->solve(tolerance), &trial_.data()->predicted_gain);
  const Ordering& ordering = system_.ordering();
  for (const auto& set : graph_.sets()) {
    set->try_step(ordering.device_placements() + ordering.first_variable(set.get()), step);
  }
  queue_cost(Version::kTrial);
  return fetch(trial_.data(), graph_.stream());
}

}  // namespace tiepoint::graph
