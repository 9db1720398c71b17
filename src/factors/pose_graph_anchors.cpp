#include "factors/pose_graph_anchors.h"

namespace tiepoint {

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
        const std::uint32_t other = edge->a == node ? edge->b : edge->a;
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

}  // namespace tiepoint
