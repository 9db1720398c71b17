#include "factors/pose_graph_adjustment.h"

#include <algorithm>

#include "core/fail.h"
#include "core/symmetric_eigen.h"
#include "factors/chordal_start.h"
#include "factors/relative_pose.h"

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
  // Cholesky's method is far quicker, and safe while each pivot keeps some of its digits.
  root = {};
  int row = 0;
  for (; row < 6; ++row) {
    Vector<double, 6> rest = information.row(row);
    if (squared_norm(rest) == 0) continue;
    for (int k = 0; k < row; ++k) rest -= root.row(k) * root(k, row);
    if (rest[row] <= 1e-8 * abs(information(row, row))) break;
    root.set_block(row, 0, rest.transposed() / sqrt(rest[row]));
  }
  if (row == 6) return false;
  const auto [values, vectors] = symmetric_eigen(information);
  for (int i = 0; i < Mat6d::kSize; ++i) root[i] = vectors[i] * sqrt(max(values[i / 6], 0.0));
  return std::ranges::min(values.entries) < -1e-9 * std::ranges::max(values.entries);
}

struct Start {
  std::vector<Pose> world_from_node;
  std::vector<bool> is_fixed;
};

/// Walks the graph breadth first, to fix a node in each part and to place those without a start.
Start anchor(const PoseGraph& pose_graph) {
  Start start{pose_graph.world_from_node, pose_graph.is_fixed};
  const std::size_t count = start.is_fixed.size();
  std::vector<std::vector<const PoseEdge*>> edges_of(count);
  for (const PoseEdge& edge : pose_graph.edges) {
    edges_of[edge.a].push_back(&edge);
    edges_of[edge.b].push_back(&edge);
  }
  std::vector<bool> is_reached(count);
  const auto walk_from = [&](std::size_t first) {
    if (is_reached[first]) return;
    is_reached[first] = start.is_fixed[first] = true;
    std::vector queue{first};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const std::size_t node = queue[i];
      for (const PoseEdge* edge : edges_of[node]) {
        const Index other = edge->a == node ? edge->b : edge->a;
        if (is_reached[other]) continue;
        is_reached[other] = true;
        queue.push_back(other);
        if (pose_graph.has_start) continue;
        start.is_fixed[other] = false;  // It was given no pose to be held at.
        const Pose placed = start.world_from_node[node] *
                            (edge->a == node ? edge->a_from_b : edge->a_from_b.inverse());
        start.world_from_node[other] = {placed.rotation.renormalized(), placed.translation};
      }
    }
  };
  for (std::size_t node = 0; node < count; ++node) {
    if (pose_graph.is_fixed[node]) walk_from(node);
  }
  for (std::size_t node = 0; node < count; ++node) walk_from(node);
  return start;
}

struct Plane {
  using Factor = PlanarRelativePose;
  static Vec3d state(const Pose& pose) { return to_planar(pose); }
  static Pose pose(const Vec3d& state) { return from_planar(state); }
  static Mat3d root(const Mat6d& full) {
    Mat3d part;
    for (int i = 0; i < Mat3d::kSize; ++i) {
      part[i] = full(kPlanarErrors[i / 3], kPlanarErrors[i % 3]);
    }
    return part;
  }
};

struct Space {
  using Factor = SpatialRelativePose;
  static Pose state(const Pose& pose) { return pose; }
  static Pose pose(const Pose& state) { return state; }
  static Mat6d root(const Mat6d& full) { return full; }
};

template <class In>
class Adjustment {
 public:
  Adjustment(std::span<const PoseEdge> edges, std::span<const Mat6d> roots,
             const PoseGraphOptions& options)
      : options_(options) {
    data_.reserve(edges.size());
    for (std::size_t i = 0; i < edges.size(); ++i) {
      firsts_.push_back(edges[i].a);
      seconds_.push_back(edges[i].b);
      data_.push_back(Factor::data(In::state(edges[i].a_from_b), In::root(roots[i])));
    }
  }

  [[nodiscard]] double cost(std::span<const Pose> poses) const {
    const std::vector<State> states = states_of(poses);
    double sum = 0;
    for (std::size_t i = 0; i < data_.size(); ++i) {
      sum += options_.loss.value(
          squared_norm(Factor::residual(data_[i], states[firsts_[i]], states[seconds_[i]])));
    }
    return sum / 2;
  }

  graph::Summary minimise(std::span<Pose> poses, const std::vector<bool>& is_fixed,
                          const Stream& stream) const {
    std::vector<State> states = states_of(poses);
    std::vector<graph::FreeMask> free(poses.size());
    for (std::size_t i = 0; i < free.size(); ++i) free[i] = is_fixed[i] ? 0 : graph::kAllFree;
    graph::Graph graph(stream);
    const auto& nodes = graph.add_variables<Variable>(states, std::move(free));
    graph.add_factors<Factor>(to_device(data_, stream), options_.loss,
                              graph::Among<Variable>{nodes, to_device(firsts_, stream)},
                              graph::Among<Variable>{nodes, to_device(seconds_, stream)});
    // Long chains bend so easily that any more damping holds them back.
    const graph::Summary summary = graph::Optimiser(graph).minimise(
        {.max_iterations = options_.max_iterations, .on_iteration = {}, .first_damping = 1e-12});
    nodes.read(states.data());
    for (std::size_t i = 0; i < poses.size(); ++i) {
      if (!is_fixed[i]) poses[i] = In::pose(states[i]);
    }
    return summary;
  }

 private:
  using Factor = typename In::Factor;
  using Variable = typename Factor::template Variable<0>;
  using State = typename Variable::State;

  static std::vector<State> states_of(std::span<const Pose> poses) {
    std::vector<State> states(poses.size());
    std::ranges::transform(poses, states.begin(), In::state);
    return states;
  }

  const PoseGraphOptions& options_;
  std::vector<Index> firsts_;
  std::vector<Index> seconds_;
  std::vector<typename Factor::Data> data_;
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
