// What holds each connected part of a pose graph in place.
#pragma once

#include <vector>

#include "geometry/pose_graph.h"

namespace tiepoint {

struct Start {
  std::vector<Pose> world_from_node;
  std::vector<bool> is_fixed;
};

/// Walks the graph breadth first, to fix a node in each part and to place those without a start.
Start anchor(const PoseGraph& pose_graph);

}  // namespace tiepoint
