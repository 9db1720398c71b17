// What all ways of optimising share: the choice of device, the clock and the summary.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "factors/bundle_adjustment.h"
#include "tiepoint/graph/solve.h"
#include "tiepoint/optimize.h"

namespace tiepoint {

class SolveRun {
 public:
  /// Errors call the problem `subject`. Throws an InputError if an option is out of range.
  SolveRun(std::string subject, OptimizeOptions options);

  /// Chooses the device, and then starts the clock.
  Stream start(bool suits_gpu, const char* why_not);

  /// Throws an InputError if the optimiser failed.
  OptimizeSummary finish(const graph::Summary& found);

  /// Both, around `adjust`.
  OptimizeSummary solve_bundle(
      std::size_t observations,
      const std::function<BundleSummary(const BundleOptions&, const Stream&)>& adjust);

 private:
  std::string subject_;
  OptimizeOptions options_;
  DeviceChoice device_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace tiepoint
