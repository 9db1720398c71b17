// Loops whose ends have drifted too far apart for tracks to join them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "mapper/candidate.h"
#include "mapper/partial_model.h"
#include "tiepoint/similarity.h"

namespace tiepoint {

/// One image of a pair, among the points of the other that it does not see.
Candidate candidate_across(const PartialModel& model, const ImagePair& pair, int side);

/// What takes a placed image, and its own points, to where the candidate was placed. Where too few
/// of its inliers have such points to tell the scale, that is `growth`.
Similarity displacement(const PartialModel& model, const Candidate& candidate, double growth);

/// Gives each keypoint, and the rest of its track, to the point that it sees.
void join_tracks(PartialModel& model, std::span<const Sighting> sightings);

/// Whether either image is one of the other's closest partners.
bool are_close(const MatchGraph& graph, const ImagePair& pair);

/// Where the model has the same surfaces twice.
struct Seam {
  std::uint32_t image = 0;
  std::vector<Sighting> sightings;  ///< The image's keypoints, with points of the far end.
  Similarity far_from_near;         ///< Takes the image and what it sees to that end.
  /// For each image of the capture, how much of that it needs: from 0 at the far end to 1.
  std::vector<double> shares;
};

/// The best supported seam of an image that is not yet `tried`, which marks those that it looks at.
/// Facades that look alike also seem to be one surface twice, but the gap between them is not small
/// beside the way from one to the other, as drift is.
std::optional<Seam> find_seam(const PartialModel& model, std::vector<bool>& tried,
                              const Stream& stream);

/// How often an image and one of its closest partners lie in different places. Once the loops are
/// closed, that means that a look-alike has folded the model onto itself.
std::size_t count_tears(const PartialModel& model);

/// Spreads the gap along the loop and joins the points of the two ends. That leaves a strain for an
/// adjustment to even out.
void close_seam(PartialModel& model, const Seam& seam);

}  // namespace tiepoint
