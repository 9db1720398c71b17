#include "outcome.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "console.h"

namespace tiepoint::cli {
namespace {

void print_left_out(std::span<const LeftOut> left_out, std::size_t most_named) {
  std::map<std::string_view, std::vector<const LeftOut*>> by_advice;
  for (const LeftOut& photo : left_out) by_advice[photo.advice].push_back(&photo);
  for (const auto& [advice, photos] : by_advice) {
    const std::size_t named = std::min(photos.size(), most_named);
    for (const LeftOut* photo : std::span(photos).first(named)) {
      Console::print(fmt::format("left out {}: {}", photo->name, photo->reason));
    }
    if (named < photos.size()) Console::print(fmt::format("  and {} more", photos.size() - named));
    if (!advice.empty()) Console::print(fmt::format("  what to do: {}", advice));
  }
}

}  // namespace

void print_models(std::span<const Model> models, std::span<const LeftOut> left_out,
                  const std::function<std::filesystem::path(std::size_t)>& folder_of,
                  std::size_t most_named) {
  std::size_t photos = left_out.size();
  for (const Model& model : models) photos += model.images.size();
  print_left_out(left_out, most_named);
  for (std::size_t i = 0; i < models.size(); ++i) {
    Console::print(fmt::format("{}: {} of {} photos, {} points, mean error {:.2f} px",
                               folder_of(i).string(), models[i].images.size(), photos,
                               models[i].points.size(), models[i].mean_error()));
  }
  if (!left_out.empty()) {
    Console::print(fmt::format("PARTIAL RESULT: {} of {} photos {} left out", left_out.size(),
                               photos, left_out.size() == 1 ? "is" : "are"));
  }
  if (models.size() > 1) {
    Console::print(fmt::format(
        "PARTIAL RESULT: {} separate models; if they show one scene, add photos that link them",
        models.size()));
  }
}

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
