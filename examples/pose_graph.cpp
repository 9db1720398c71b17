// A robot drives a circle on odometry that drifts, and then recognises where it began. Prints how
// far its last pose is from its first, before and after that loop is closed.
#include <tiepoint/graph/pose_factors.h>

#include <numbers>
#include <print>

namespace graph = tiepoint::graph;
using tiepoint::Pose;
using tiepoint::Rotation;

using Node = graph::Pose3Variable;
using Edge = graph::Relative<Node>;

int main() try {
  constexpr int kSteps = 100;
  constexpr int kClosures = 1;  // Their level.
  const Pose odometry{Rotation::exp({0, 0, 1.05 * 2 * std::numbers::pi / kSteps}), {1, 0, 0.01}};

  graph::Graph map;
  std::vector nodes{map.add_variable<Node>({})};
  map.fix(nodes[0]);
  for (int i = 0; i < kSteps; ++i) {
    nodes.push_back(map.add_variable<Node>(map.state(nodes[i]) * odometry));
    map.add_factor<Edge>({nodes[i], nodes[i + 1]}, odometry);
  }
  map.add_factor<Edge>(
      {nodes.back(), nodes[0]}, Pose{},
      {.information = graph::Information<Edge>::identity() * 100, .level = kClosures});

  for (const bool closes : {false, true}) {
    map.set_active(kClosures, closes);
    if (!graph::initialize_chordal(map) || !map.solve().converged()) return 1;
    std::println("{:.4f}", norm(map.state(nodes.back()).translation));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
