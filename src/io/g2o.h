// Pose graphs in g2o's text format.
#pragma once

#include "geometry/pose_graph.h"
#include "io/text_reader.h"

namespace tiepoint {

struct G2oFile {
  PoseGraph graph;                ///< Its nodes are in the order of their ids.
  std::vector<std::int64_t> ids;  ///< One a node.
  std::string constraints;        ///< The edges' and FIX lines, as they were written.
};

/// Takes VERTEX_SE2 and EDGE_SE2, or VERTEX_SE3:QUAT and EDGE_SE3:QUAT, and FIX, in any order, and
/// refuses any other record. A file gives all its vertices or none. Quaternions are normalised.
G2oFile read_g2o(TextReader& text);

/// All vertices, with the digits that read back as the same doubles, and then the constraints.
std::string format_g2o(const G2oFile& file);

}  // namespace tiepoint
