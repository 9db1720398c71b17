// Handing a graph to the optimiser.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "graph/optimiser.h"
#include "graph/snapshot.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint::graph {
namespace {

void check(const SolveOptions& options) {
  if (options.max_iterations < 0) {
    fail("max_iterations is {}: expected 0 or more", options.max_iterations);
  }
  for (const auto& [name, value] : {std::pair("cost_tolerance", options.cost_tolerance),
                                    std::pair("first_damping", options.first_damping)}) {
    if (!std::isfinite(value) || value < 0) fail("{} is {}: expected 0 or more", name, value);
  }
}

}  // namespace

Summary AnyGraph::solve(const SolveOptions& options) {
  check(options);
  if (content_->is_solving) fail("a graph cannot be solved while it is being solved");
  content_->sweep();
  content_->is_solving = true;
  const std::unique_ptr<bool, void (*)(bool*)> reset(&content_->is_solving,
                                                     [](bool* flag) { *flag = false; });
  Summary summary;
  with_threads(options.threads, [&] {
    const Snapshot snapshot(*content_);
    const Plan plan = make_plan(snapshot.shape(), options);
    Problem problem = snapshot.problem(plan, options.device);
    summary = Optimiser(problem, plan).minimise(options);
    if (summary.outcome == Outcome::kFailed) return;
    for (std::size_t set = 0; set < problem.sets.size(); ++set) {
      problem.read(set, content_->variables[set]->states.data());
    }
  });
  return summary;
}

std::vector<std::vector<double>> AnyGraph::covariances(const std::vector<AnyVariable>& variables,
                                                       std::string_view device) const {
  std::vector<Optimiser::Chosen> chosen;
  for (const AnyVariable& variable : variables) {
    const auto pool = std::ranges::find(content_->variables, &content_->pool_of(variable),
                                        &std::unique_ptr<VariablePool>::get);
    chosen.push_back(
        {static_cast<std::size_t>(pool - content_->variables.begin()), variable.place});
  }
  if (chosen.empty()) return {};
  const Snapshot snapshot(*content_);
  Plan plan = make_plan(snapshot.shape(), {.jacobians = Storage::kFloat64});
  if (std::ranges::any_of(chosen, [&](const auto& each) { return each.set == plan.landmarks; }) ||
      count_kept(snapshot.shape(), plan.landmarks).coordinates > kMostDenseRows) {
    plan = {};
  }
  Problem problem = snapshot.problem(plan, device);
  auto found = Optimiser(problem, plan).covariances(chosen, false);
  if (!found) fail("the graph has no covariances: a residual or a derivative is not finite");
  return std::move(*found);
}

}  // namespace tiepoint::graph
