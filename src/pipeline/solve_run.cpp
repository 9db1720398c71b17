#include "pipeline/solve_run.h"

#include "core/fail.h"
#include "graph/plan.h"

namespace tiepoint {
namespace {

// Beyond these, rounding swamps the Cauchy loss.
constexpr double kLeastLossScale = 1e-6;
constexpr double kMostLossScale = 1e4;

}  // namespace

SolveRun::SolveRun(std::string subject, OptimizeOptions options)
    : subject_(std::move(subject)), options_(std::move(options)) {
  if (options_.max_iterations < 0) {
    fail("max_iterations is {}: expected 0 or more", options_.max_iterations);
  }
  const double scale = options_.loss_scale;
  if (std::isnan(scale) || (scale != 0 && (scale < kLeastLossScale || scale > kMostLossScale))) {
    fail("loss_scale is {}: expected 0, for least squares, or from {} to {}", scale,
         kLeastLossScale, kMostLossScale);
  }
}

Stream SolveRun::start(bool suits_gpu, const char* why_not) {
  device_ = options_.device == "auto" && !suits_gpu ? DeviceChoice{Device::cpu(), why_not}
                                                    : choose_device(options_.device);
  Stream stream(device_.device);
  started_ = std::chrono::steady_clock::now();
  return stream;
}

OptimizeSummary SolveRun::finish(const graph::Summary& found) {
  if (found.outcome == graph::Outcome::kFailed) {
    fail(
        "cannot optimise {}: its cost ({}) or a derivative is not finite; look for huge numbers, "
        "or a point at a camera's depth zero",
        subject_, found.initial_cost);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started_;
  return {.initial_cost = found.initial_cost,
          .final_cost = found.final_cost,
          .iterations = found.iterations,
          .converged = found.outcome == graph::Outcome::kConverged,
          .solve_seconds = taken.count(),
          .device = device_,
          .warnings = {}};
}

OptimizeSummary SolveRun::solve_bundle(
    std::size_t observations,
    const std::function<BundleSummary(const BundleOptions&, const Stream&)>& adjust) {
  const Stream stream =
      start(observations >= graph::kLeastFactorsForGpu, "the problem is too small for a GPU");
  const BundleSummary found = adjust({.max_iterations = options_.max_iterations,
                                      .cost_tolerance = 1e-5,
                                      .loss_scale = options_.loss_scale,
                                      .on_iteration = {}},
                                     stream);
  using enum graph::Outcome;
  const auto unless_failed = found.converged ? kConverged : kOutOfIterations;
  return finish({found.succeeded ? unless_failed : kFailed, found.iterations, found.initial_cost,
                 found.final_cost});
}

}  // namespace tiepoint
