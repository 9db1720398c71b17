// Optimising a pose graph, as a user of the factor-graph optimiser.
#pragma once

#include "geometry/pose_graph.h"
#include "tiepoint/graph/loss.h"
#include "tiepoint/graph/solve.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct PoseGraphOptions {
  int max_iterations = 100;  ///< From each start. With 0, only the cost is taken.
  graph::Loss loss;          ///< Of an edge's eᵀ Ω e.
};

struct PoseGraphSummary : graph::Summary {
  /// Their information has negative eigenvalues, which count as zero.
  std::size_t indefinite_edges = 0;
};

/// Minimises ½ Σ ρ(eᵀ Ω e) from a chordal start, and from the graph's own too if that costs less.
/// Where a connected part has no fixed node, its first one stays. Without a start, the initial cost
/// is that of the edges chained outward from those nodes. On failure the graph is as it was.
PoseGraphSummary adjust_pose_graph(PoseGraph& pose_graph, const PoseGraphOptions& options,
                                   const Stream& stream);

}  // namespace tiepoint
