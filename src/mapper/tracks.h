// Growing tracks along the match graph.
#pragma once

#include <cstdint>
#include <span>

#include "mapper/partial_model.h"

namespace tiepoint {

/// Gives free keypoints to the points of their matches, makes new points from those that are left,
/// and joins points that turn out to be one: all in `images`, and wherever their matches lead. A
/// sighting may miss its point by `tolerance`, in the unit of PartialModel::squared_miss().
void grow_tracks(PartialModel& model, std::span<const std::uint32_t> images, double tolerance);

}  // namespace tiepoint
