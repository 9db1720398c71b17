// The chordal start, for the poses of a user's graph.
#include <algorithm>

#include "factors/chordal_start.h"
#include "factors/pose_graph_anchors.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint::graph {
namespace {

Pose as_pose(const Pose& state) { return state; }
Pose as_pose(const Vec3d& state) { return from_planar(state); }

template <class V>
struct Estimate {
  static constexpr bool kIsPlanar = V::kDimension == 3;
  std::vector<Variable<V>> nodes;
  std::vector<bool> is_fixed;
  std::optional<std::vector<Pose>> world_from_node;

  explicit Estimate(const Graph& graph) : nodes(graph.all_variables<V>()) {
    PoseGraph poses{kIsPlanar, true, {}, {}, {}};
    for (const Variable<V>& node : nodes) {
      poses.world_from_node.push_back(as_pose(graph.state(node)));
      poses.is_fixed.push_back(!graph.fixed_coordinates(node).empty());
    }
    const auto index_of = [&](const Variable<V>& node) -> Index {
      return std::ranges::lower_bound(nodes, node.place, {}, &Handle::place) - nodes.begin();
    };
    std::vector<Mat6d> roots;
    for (const auto& edge : graph.all_factors<Relative<V>>()) {
      if (!graph.is_active(edge)) continue;
      const auto [a, b] = graph.variables(edge);
      poses.edges.push_back({index_of(a), index_of(b), as_pose(graph.data(edge)), {}});
      Mat6d& root = roots.emplace_back();
      for (int i = 0; i < square(V::kDimension); ++i) {
        const int col = i % V::kDimension;
        root(i / V::kDimension, kIsPlanar ? kPlanarErrors[col] : col) = graph.root_of(edge)[i];
      }
    }
    is_fixed = anchor(poses).is_fixed;
    world_from_node = chordal_start(poses.edges, roots, poses.world_from_node, is_fixed, kIsPlanar);
  }

  void write(Graph& graph) const {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (is_fixed[i]) continue;
      if constexpr (kIsPlanar) {
        graph.set_state(nodes[i], to_planar((*world_from_node)[i]));
      } else {
        graph.set_state(nodes[i], (*world_from_node)[i]);
      }
    }
  }

  [[nodiscard]] bool is_good() const {
    return world_from_node && std::ranges::all_of(*world_from_node, [](const Pose& pose) {
             return std::isfinite(pose.rotation.w + norm(pose.translation));
           });
  }
};

}  // namespace

bool initialize_chordal(Graph& graph) {
  const Estimate<Pose2Variable> plane(graph);
  const Estimate<Pose3Variable> space(graph);
  if (!plane.is_good() || !space.is_good()) return false;
  plane.write(graph);
  space.write(graph);
  return true;
}

}  // namespace tiepoint::graph
