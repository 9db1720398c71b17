#include "graph/optimiser.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/algorithms.h"
#include "core/fail.h"
#include "tiepoint/interrupt.h"

namespace tiepoint::graph {
namespace {

/// About how many rows the landmarks are tied to, each counted for each.
double count_couplings(const IndexedProblem& indexed) {
  return count_kept(shape_of(indexed.problem()), indexed.plan().landmarks).couplings;
}

/// Single-precision terms are rounded independently, so the reduced matrix errs by this share of
/// its diagonal in the directions of the gauge. Less damping could leave it indefinite.
double least_damping(const IndexedProblem& indexed) {
  const double couplings = count_couplings(indexed);
  const bool is_exact = indexed.plan().precision() == Precision::kFloat64 || couplings == 0;
  return is_exact ? 1e-14 : 5e-7 / std::sqrt(couplings);
}

/// After Nielsen, "Damping parameter in Marquardt's method" (1999), but quicker to fall.
class DampingSchedule {
 public:
  DampingSchedule(const SolveOptions& options, double least)
      : is_scaled_(options.jacobi_scaling),
        floor_(least),
        least_(is_scaled_ ? least : 1e-30),
        value_(options.method == Method::kGaussNewton ? least_
                                                      : max(options.first_damping, least_)) {}

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] Damping damping() const {
    return is_scaled_ ? Damping{value_, 0} : Damping{floor_, value_};
  }
  [[nodiscard]] bool is_exhausted() const { return value_ > (is_scaled_ ? 1e16 : 1e40); }

  [[nodiscard]] bool was_needed() const { return was_needed_; }

  /// Whether steps had to be cut far short of what the derivatives ask for.
  [[nodiscard]] bool is_heavy() const { return was_needed_ && value_ > 1; }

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
  bool is_scaled_;
  double floor_;
  double least_;
  double value_;
  double growth_ = kFirstGrowth;
  bool was_needed_ = false;
};

/// What a trial says of the search.
struct Verdict {
  bool takes_step;
  std::optional<Outcome> outcome;
};

Verdict judge_gauss_newton(double gain, double negligible) {
  if (!std::isfinite(gain)) return {false, Outcome::kFailed};
  if (abs(gain) <= negligible) return {gain > 0, Outcome::kConverged};
  return {true, std::nullopt};
}

Verdict judge_damped(double gain, double predicted, double negligible, DampingSchedule& schedule) {
  if (gain > 0 && predicted > 0) {
    if (max(gain, predicted) > negligible) {
      schedule.accept(gain / predicted);
    } else if (!schedule.drop_needless()) {
      return {true, Outcome::kConverged};
    }
    return {true, std::nullopt};
  }
  if (abs(predicted) <= negligible) {
    return {false, schedule.drop_needless() ? std::nullopt : std::optional(Outcome::kConverged)};
  }
  schedule.reject();
  if (!schedule.is_exhausted()) return {false, std::nullopt};
  return {false, std::isfinite(predicted) ? Outcome::kConverged : Outcome::kFailed};
}

/// Whether the trial state differs from the current one by more than rounding would.
bool has_moved(const Problem& problem) {
  double moved = 0;
  double size = 0;
  for (const VariableSet& set : problem.sets) {
    const std::vector<double> a = to_host(set.states[0]);
    const std::vector<double> b = to_host(set.states[1]);
    for (std::size_t i = 0; i < a.size(); ++i) {
      moved = max(moved, abs(a[i] - b[i]));
      size = max(size, abs(a[i]));
    }
  }
  return moved > 1e-11 * size;
}

/// Spreads a block of a variable's rows over all its coordinates. A free one on which nothing
/// depends has an infinite variance.
std::vector<double> take_block(const double*& next, const Placement& own, FreeMask free,
                               std::span<const double> diagonal) {
  std::vector<double> block;
  for (int row = 0; row < own.dimension; ++row) {
    for (int col = 0; col < own.dimension; ++col) {
      block.push_back(is_free(own.free, row) && is_free(own.free, col) ? *next++ : 0);
      if (row == col && is_free(free, row) && diagonal[own.first_coordinate + row] == 0) {
        block.back() = HUGE_VAL;
      }
    }
  }
  return block;
}

}  // namespace

Optimiser::Optimiser(Problem& problem, const Plan& plan)
    : indexed_(problem, plan),
      system_(indexed_),
      solver_kind_(plan.solver),
      least_damping_(least_damping(indexed_)),
      step_(indexed_.ordering().coordinates(), problem.stream),
      trial_(1, problem.stream) {
  choose_solver();
}

void Optimiser::choose_solver() {
  const bool is_automatic = solver_kind_ == Solver::kAutomatic;
  if (solver_kind_ == Solver::kSparse || (is_automatic && !indexed_.plan().landmarks)) {
    solver_kind_ = Solver::kSparse;
    solver_ = make_sparse_solver(system_);
    if (solver_) return;
    if (!is_automatic) {
      fail("the graph is too tangled for a sparse solve: use conjugate gradients");
    }
  }
  if (is_automatic) {
    const bool is_dense = indexed_.sections() == 1 &&
                          is_dense_quick(indexed_.ordering().rows, count_couplings(indexed_));
    solver_kind_ = is_dense ? Solver::kDense : Solver::kConjugateGradients;
  }
  if (solver_kind_ == Solver::kConjugateGradients) {
    if (is_automatic) solver_ = make_two_level_solver(system_);
    if (!solver_) solver_ = make_iterative_solver(system_);
  } else if (indexed_.ordering().rows > kMostDenseRows) {
    fail("a dense solve of {} unknowns is past the limit of {}: fix or share more of them",
         indexed_.ordering().rows, kMostDenseRows);
  } else {
    solver_ = make_dense_solver(system_);
  }
}

Summary Optimiser::minimise(const SolveOptions& options) {
  indexed_.queue_cost(false, &trial_.data()->cost);
  const double cost = fetch(&trial_.data()->cost, indexed_.stream());
  Summary summary{Outcome::kFailed,
                  0,
                  cost,
                  cost,
                  indexed_.stream().device(),
                  solver_kind_,
                  indexed_.plan().eliminates ? Elimination::kLandmarks : Elimination::kNone,
                  indexed_.plan().storage};
  if (std::isfinite(cost)) summary.outcome = search(options, summary);
  system_.hessian().scale_memory = 1;
  if (summary.outcome == Outcome::kFailed) summary.final_cost = cost;
  return summary;
}

Outcome Optimiser::search(const SolveOptions& options, Summary& summary) {
  double& cost = summary.final_cost;
  DampingSchedule schedule(options, least_damping_);
  const bool is_undamped = options.method == Method::kGaussNewton;
  const bool remembers = !is_undamped && options.jacobi_scaling && !indexed_.plan().landmarks;
  double& memory = system_.hessian().scale_memory;
  memory = remembers ? 1e6 : 1;
  Verdict verdict{true, std::nullopt};
  bool has_forgotten = false;
  bool was_solvable = false;
  double last_share = 1;
  while (!verdict.outcome && summary.iterations < options.max_iterations) {
    InterruptCheck::poll();
    if (std::exchange(has_forgotten, false) || verdict.takes_step) solver_->linearize();
    const double damping = schedule.value();
    const Trial trial = try_step(schedule.damping(), std::clamp(std::sqrt(last_share), 0.01, 0.1));
    was_solvable = was_solvable || std::isfinite(trial.predicted_gain);

    const double gain = cost - trial.cost;
    const double negligible = max(options.cost_tolerance, 1e-15) * cost;
    verdict = is_undamped ? judge_gauss_newton(gain, negligible)
                          : judge_damped(gain, trial.predicted_gain, negligible, schedule);
    // At an exact fit, undamped steps only trade one rounding error for another.
    if (is_undamped && gain < 0 && !verdict.outcome && !has_moved(indexed_.problem())) {
      verdict = {false, Outcome::kConverged};
    }
    // Curvature that is long gone may be all that holds a coordinate back.
    if (verdict.outcome == Outcome::kConverged && memory > 1 && schedule.was_needed()) {
      memory = 1;
      has_forgotten = true;
      verdict.outcome.reset();
      schedule = DampingSchedule(options, least_damping_);
    }
    if (verdict.takes_step) {
      indexed_.accept_trial();
      last_share = abs(gain) / cost;
      cost = trial.cost;
    }
    const Iteration iteration{++summary.iterations, cost, damping, verdict.takes_step};
    if (options.on_iteration && !options.on_iteration(iteration) && !verdict.outcome) {
      return Outcome::kStopped;
    }
  }
  if (summary.iterations > 0 && !was_solvable) return Outcome::kFailed;
  if (verdict.outcome == Outcome::kConverged && schedule.is_heavy() && is_stalled(cost)) {
    return Outcome::kStalled;
  }
  return verdict.outcome.value_or(Outcome::kOutOfIterations);
}

bool Optimiser::is_stalled(double cost) {
  solver_->linearize();
  const Trial trial = try_step({max(least_damping_, 1e-6), 0}, 0.1);
  return trial.predicted_gain > 0.1 * cost && has_moved(indexed_.problem());
}

std::optional<std::vector<std::vector<double>>> Optimiser::covariances(
    std::span<const Chosen> variables, bool may_iterate) {
  const Ordering& ordering = indexed_.ordering();
  const auto number_of = [&](std::size_t i) {
    return ordering.first_variables[variables[i].set] + variables[i].variable;
  };
  std::vector<std::size_t> order(variables.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, number_of);
  std::vector<Placement> placements;
  std::size_t rows = 0;
  for (const std::size_t i : order) {
    placements.push_back(ordering.placements[number_of(i)]);
    rows += placements.back().rows;
  }

  // Conjugate gradients take a whole solve for each row.
  constexpr Index kMostIterativeRows = 64;
  const bool prefers_dense = !may_iterate || rows > kMostIterativeRows;
  std::unique_ptr<LinearSolver> dense;
  if (solver_kind_ == Solver::kConjugateGradients && indexed_.sections() == 1) {
    if (ordering.rows <= (prefers_dense ? kMostDenseRows : kMostQuickDenseRows)) {
      dense = make_dense_solver(system_);
    } else if (!may_iterate) {
      fail(
          "the graph is too tangled to factorise, and its {} unknowns are past the {} of a dense "
          "solve, so it has no covariances: fix or remove some variables",
          ordering.rows, kMostDenseRows);
    }
  }
  LinearSolver& solver = dense ? *dense : *solver_;
  solver.linearize();
  constexpr int kAttempts = 5;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const DiagonalBlocks blocks =
        solver.inverse_blocks({least_damping_ * std::pow(10, attempt), 0}, placements);
    if (!std::ranges::all_of(blocks, [](double entry) { return std::isfinite(entry); })) continue;
    const std::vector<double> scales = to_host(
        std::span(system_.hessian().scales(), ordering.kept_coordinates), indexed_.stream());
    std::vector<std::vector<double>> result(variables.size());
    const double* next = blocks.data();
    for (std::size_t k = 0; k < order.size(); ++k) {
      const auto [set, variable] = variables[order[k]];
      result[order[k]] =
          take_block(next, placements[k], indexed_.problem().sets[set].free[variable], scales);
    }
    return result;
  }
  return std::nullopt;
}

Optimiser::Trial Optimiser::try_step(Damping damping, double tolerance) {
  solver_->solve(damping, tolerance, step_.data());
  system_.predict_gain(step_.data(), damping, &trial_.data()->predicted_gain);
  indexed_.try_step(step_.data());
  indexed_.queue_cost(true, &trial_.data()->cost);
  return fetch(trial_.data(), indexed_.stream());
}

}  // namespace tiepoint::graph
