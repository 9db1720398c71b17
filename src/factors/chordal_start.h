// A start for a pose graph that does not depend on the drift of its odometry.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "geometry/pose_graph.h"

namespace tiepoint {

/// Solves for the rotations as if they were any matrices, takes the nearest rotations, and solves
/// for the translations: Carlone et al., "Initialization techniques for 3D SLAM" (2015).
///
/// With R its entry of `roots`, an edge has the information Rᵀ R. Fixed nodes stay, and so does
/// what the edges leave open. Empty if the graph is too tangled for a sparse factorisation.
std::optional<std::vector<Pose>> chordal_start(std::span<const PoseEdge> edges,
                                               std::span<const Mat6d> roots,
                                               std::vector<Pose> world_from_node,
                                               const std::vector<bool>& is_fixed, bool is_planar);

}  // namespace tiepoint
