#include "factors/similarity_graph.h"

#include "graph/information.h"
#include "graph/optimiser.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint {
namespace {
using Factor = graph::Relative<graph::Similarity3Variable>;
}

double SimilarityEdge::strain(std::span<const Similarity> world_from_frame) const {
  const auto error = Factor::residual(a_from_b, world_from_frame[a], world_from_frame[b]);
  return sqrt(max(0.0, dot(error, information * error)));
}

void relax_similarities(std::span<Similarity> world_from_frame,
                        std::span<const SimilarityEdge> edges) {
  if (edges.empty()) return;
  std::vector<graph::Index> firsts;
  std::vector<graph::Index> seconds;
  std::vector<Similarity> measured;
  std::vector<Matrix<double, 7, 7>> roots;
  for (const SimilarityEdge& edge : edges) {
    firsts.push_back(edge.a);
    seconds.push_back(edge.b);
    measured.push_back(edge.a_from_b);
    if (!graph::information_root(edge.information.entries, 7, roots.emplace_back().entries)) return;
  }
  std::vector<graph::FreeMask> free(world_from_frame.size(), ~graph::FreeMask{0});
  free[edges[0].a] = 0;
  graph::Problem problem{Stream()};
  const std::size_t frames =
      problem.add_variables(graph::variable_type<graph::Similarity3Variable>(),
                            graph::as_numbers(world_from_frame), std::move(free));
  problem.batches.push_back(
      {&graph::factor_type<Factor>(), {}, problem.upload(measured), problem.upload(roots)});
  problem.batches[0].slots.push_back({frames, to_device(firsts, problem.stream)});
  problem.batches[0].slots.push_back({frames, to_device(seconds, problem.stream)});
  // Long chains bend so easily that any more damping holds them back.
  const graph::Summary summary =
      graph::Optimiser(problem, {})
          .minimise({.max_iterations = 300, .cost_tolerance = 1e-4, .first_damping = 1e-12});
  if (summary.outcome == graph::Outcome::kFailed) return;
  problem.read(frames, graph::as_numbers(world_from_frame).data());
}

}  // namespace tiepoint
