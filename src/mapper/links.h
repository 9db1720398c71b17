// How the pieces of a model lie to each other, from the pairs that run between them.
#pragma once

#include <span>
#include <vector>

#include "factors/similarity_graph.h"
#include "mapper/candidate.h"
#include "mapper/pieces.h"

namespace tiepoint {

struct Link {
  /// Between two pieces. Its strain is about the angle by which the sightings would miss.
  SimilarityEdge edge;
  std::vector<Sighting> sightings;  ///< Keypoints of either piece, with points of the other.
  /// Of its best pair of an image and one of its closest partners; 0 if it has none.
  std::size_t close_matches = 0;
};

/// By falling number of matches in their best pair.
std::vector<Link> find_links(const PartialModel& model, std::span<const Piece> pieces,
                             const Stream& stream);

}  // namespace tiepoint
