// An image that may be placed next, and the pose that the model's points give it.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "mapper/partial_model.h"
#include "tiepoint/stream.h"

namespace tiepoint {

using Sighting = std::pair<Node, PointId>;

struct Placement {
  Camera camera;
  Pose cam_from_world;
  std::vector<Sighting> inliers;  ///< One for a keypoint at most; none if no pose was found.
};

struct Candidate {
  std::uint32_t image = 0;
  /// Its keypoints, by rising node, with each point that their matches belong to.
  std::vector<Sighting> sightings;
  std::uint32_t seeing_keypoints = 0;
  bool tries_zooms = false;  ///< Whatever is known of its camera.
  Placement placement;
};

/// With no placement yet.
Candidate candidate_for(const PartialModel& model, std::uint32_t image);

/// Finds all placements in one batch. A camera that is new to the model and has no known focal
/// length is tried at a range of them, as is one whose stated length explains little.
void find_placements(const PartialModel& model, std::span<Candidate> candidates,
                     const Stream& stream);

}  // namespace tiepoint
