// A few tracks that hold the cameras nearly as firmly as all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mapper/partial_model.h"

namespace tiepoint {

/// Lays a grid of about `cells` over each of the images, and takes the longest track of each cell.
/// The ids rise.
std::vector<PointId> sample_tracks(const PartialModel& model, std::span<const std::uint32_t> images,
                                   std::size_t cells);

}  // namespace tiepoint
