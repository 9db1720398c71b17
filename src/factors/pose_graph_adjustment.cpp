#include "factors/pose_graph_adjustment.h"

#include <algorithm>

#include "core/fail.h"
#include "core/symmetric_eigen.h"
#include "factors/chordal_start.h"
#include "factors/pose_graph_anchors.h"
#include "graph/information.h"
#include "graph/optimiser.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint {
namespace {

using graph::Index;

void check(const PoseGraph& pose_graph) {
  const std::size_t nodes = pose_graph.world_from_node.size();
  if (pose_graph.is_fixed.size() != nodes) {
    fail("a pose graph of {} nodes says of {} whether they are fixed: say it of each", nodes,
         pose_graph.is_fixed.size());
  }
  for (const PoseEdge& edge : pose_graph.edges) {
    if (max(edge.a, edge.b) < nodes) continue;
    fail("an edge joins nodes {} and {}, but the pose graph has {}", edge.a, edge.b, nodes);
  }
}

/// Sets `root` so that rootᵀ root is the nearest semi-definite matrix. Returns whether that
/// differs from the information by more than rounding.
bool take_root(const Mat6d& information, Mat6d& root) {
  if (graph::information_root(information.entries, 6, root.entries)) return false;
  const auto [values, vectors] = symmetric_eigen(information);
  for (int i = 0; i < Mat6d::kSize; ++i) root[i] = vectors[i] * sqrt(max(values[i / 6], 0.0));
  return std::ranges::min(values.entries) < -1e-9 * std::ranges::max(values.entries);
}

struct Plane {
  using Variable = graph::Pose2Variable;
  static Vec3d state(const Pose& pose) { return to_planar(pose); }
  static Pose pose(const Vec3d& state) { return from_planar(state); }
  static Mat3d root(const Mat6d& full) {
    Matrix<double, 6, 3> part;
    for (int i = 0; i < 3; ++i) part.set_block(0, i, full.col(kPlanarErrors[i]));
    Mat3d small;
    graph::information_root((part.transposed() * part).entries, 3, small.entries);
    return small;
  }
};

struct Space {
  using Variable = graph::Pose3Variable;
  static Pose state(const Pose& pose) { return pose; }
  static Pose pose(const Pose& state) { return state; }
  /// The factor's error has twice the quaternion's vector part.
  static Mat6d root(Mat6d full) {
    full.set_block(0, 3, full.block<6, 3>(0, 3) * 0.5);
    return full;
  }
};

template <class In>
class Adjustment {
 public:
  Adjustment(std::span<const PoseEdge> edges, std::span<const Mat6d> roots,
             const PoseGraphOptions& options)
      : options_(options) {
    for (std::size_t i = 0; i < edges.size(); ++i) {
      firsts_.push_back(edges[i].a);
      seconds_.push_back(edges[i].b);
      measured_.push_back(In::state(edges[i].a_from_b));
      roots_.push_back(In::root(roots[i]));
    }
  }

  [[nodiscard]] double cost(std::span<const Pose> poses) const {
    const std::vector<State> states = states_of(poses);
    double sum = 0;
    for (std::size_t i = 0; i < measured_.size(); ++i) {
      sum += options_.loss.value(squared_norm(
          roots_[i] * Factor::residual(measured_[i], states[firsts_[i]], states[seconds_[i]])));
    }
    return sum / 2;
  }

  graph::Summary minimise(std::span<Pose> poses, const std::vector<bool>& is_fixed,
                          const Stream& stream) const {
    std::vector<State> states = states_of(poses);
    std::vector<graph::FreeMask> free(poses.size());
    for (std::size_t i = 0; i < free.size(); ++i) free[i] = is_fixed[i] ? 0 : ~graph::FreeMask{0};
    graph::Problem problem{stream};
    const std::size_t nodes = problem.add_variables(graph::variable_type<Variable>(),
                                                    graph::as_numbers(states), std::move(free));
    if (!measured_.empty()) {
      problem.batches.push_back({&graph::factor_type<Factor>(),
                                 {},
                                 problem.upload(measured_),
                                 problem.upload(roots_),
                                 problem.upload(std::array{options_.loss})});
      problem.batches[0].slots.push_back({nodes, to_device(firsts_, stream)});
      problem.batches[0].slots.push_back({nodes, to_device(seconds_, stream)});
    }
    // Long chains bend so easily that any more damping holds them back.
    const graph::Summary summary =
        graph::Optimiser(problem, {})
            .minimise({.max_iterations = options_.max_iterations, .first_damping = 1e-12});
    problem.read(nodes, graph::as_numbers(states).data());
    for (std::size_t i = 0; i < poses.size(); ++i) {
      if (!is_fixed[i]) poses[i] = In::pose(states[i]);
    }
    return summary;
  }

 private:
  using Variable = typename In::Variable;
  using Factor = graph::Relative<Variable>;
  using State = graph::StateOf<Variable>;

  static std::vector<State> states_of(std::span<const Pose> poses) {
    std::vector<State> states(poses.size());
    std::ranges::transform(poses, states.begin(), In::state);
    return states;
  }

  const PoseGraphOptions& options_;
  std::vector<Index> firsts_;
  std::vector<Index> seconds_;
  std::vector<State> measured_;
  std::vector<graph::Information<Factor>> roots_;
};

template <class In>
graph::Summary adjust(PoseGraph& pose_graph, std::span<const Mat6d> roots,
                      const PoseGraphOptions& options, const Stream& stream) {
  const Adjustment<In> adjustment(pose_graph.edges, roots, options);
  const Start given = anchor(pose_graph);
  const double given_cost = adjustment.cost(given.world_from_node);
  graph::Summary best{graph::Outcome::kFailed, 0, given_cost, given_cost};
  if (!std::isfinite(given_cost)) return best;

  const auto try_from = [&](std::vector<Pose> poses) {
    const graph::Summary found = adjustment.minimise(poses, given.is_fixed, stream);
    best.iterations += found.iterations;
    if (found.outcome == graph::Outcome::kFailed) return;
    if (best.outcome != graph::Outcome::kFailed && found.final_cost >= best.final_cost) return;
    best.outcome = found.outcome;
    best.final_cost = found.final_cost;
    pose_graph.world_from_node = std::move(poses);
    pose_graph.has_start = true;
  };
  std::optional<std::vector<Pose>> chordal;
  if (options.max_iterations > 0) {
    chordal = chordal_start(pose_graph.edges, roots, given.world_from_node, given.is_fixed,
                            pose_graph.is_planar);
  }
  const bool chordal_is_better = chordal && adjustment.cost(*chordal) < given_cost;
  if (!chordal_is_better) try_from(given.world_from_node);
  if (chordal) try_from(std::move(*chordal));
  return best;
}

}  // namespace

PoseGraphSummary adjust_pose_graph(PoseGraph& pose_graph, const PoseGraphOptions& options,
                                   const Stream& stream) {
  check(pose_graph);
  std::vector<Mat6d> roots(pose_graph.edges.size());
  std::size_t indefinite_edges = 0;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (take_root(pose_graph.edges[i].information, roots[i])) ++indefinite_edges;
  }
  const auto run = pose_graph.is_planar ? adjust<Plane> : adjust<Space>;
  return {run(pose_graph, roots, options, stream), indefinite_edges};
}

}  // namespace tiepoint
