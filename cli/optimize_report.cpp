#include "optimize_report.h"

#include <fmt/format.h>

#include "console.h"

namespace tiepoint::cli {

void report(const OptimizeSummary& summary, bool as_json) {
  const std::string device = to_string(summary.device.device);
  fmt::print(stderr, "device: {} ({})\n", device, printable(summary.device.reason));
  for (const std::string& warning : summary.warnings) fmt::print(stderr, "warning: {}\n", warning);
  if (as_json) {
    fmt::print(R"({{"initial_cost": {}, "final_cost": {}, "iterations": {}, "converged": {}, )"
               R"("device": "{}", "solve_seconds": {:.6f}}})"
               "\n",
               summary.initial_cost, summary.final_cost, summary.iterations, summary.converged,
               device, summary.solve_seconds);
  } else {
    fmt::print("cost {:.8g} -> {:.8g}, {} after {} iteration{} in {:.3f} s\n", summary.initial_cost,
               summary.final_cost, summary.converged ? "converged" : "not converged",
               summary.iterations, summary.iterations == 1 ? "" : "s", summary.solve_seconds);
  }
}

}  // namespace tiepoint::cli
