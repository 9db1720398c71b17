// A pose graph as plain data.
#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/pose.h"

namespace tiepoint {

using Mat6d = Matrix<double, 6, 6>;

/// A measurement of where node b stands in the frame of node a.
///
/// Its error is g2o's: the translation of a_from_b⁻¹ · world_from_a⁻¹ · world_from_b, and then the
/// vector part of that pose's quaternion, taken with w ≥ 0. In the plane it is x, y and the angle
/// in [−π, π), which stand at the places 0, 1 and 5.
struct PoseEdge {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  Pose a_from_b;
  Mat6d information{};  ///< Of the error; symmetric.
};

struct PoseGraph {
  bool is_planar = false;  ///< All poses then keep the plane z = 0 in itself.
  bool has_start = true;   ///< If not, the nodes' poses are unknown, and stand at the identity.
  std::vector<Pose> world_from_node;
  std::vector<bool> is_fixed;  ///< One a node.
  std::vector<PoseEdge> edges;
};

/// Where x, y and the angle stand among the six errors of an edge.
inline constexpr int kPlanarErrors[3] = {0, 1, 5};

/// From x, y and the angle.
inline Pose from_planar(const Vec3d& pose) {
  return {{cos(pose[2] / 2), {0, 0, sin(pose[2] / 2)}}, {pose[0], pose[1], 0}};
}

/// The angle is in [−π, π].
inline Vec3d to_planar(const Pose& pose) {
  return {pose.translation[0], pose.translation[1], pose.rotation.log()[2]};
}

}  // namespace tiepoint
