// A drone's ways over the land. Overlap does not depend on the number of photos.
#pragma once

#include <cstdint>

#include "tiepoint/camera.h"
#include "tiepoint/pose.h"

namespace tiepoint {

// Each gives cam_from_world of photo `index` out of `count`.

/// Looking down, along rows flown to and fro over a square: 75% forward and 60% side overlap.
Pose grid_viewpoint(std::uint64_t seed, const Camera& camera, int index, int count);

/// Once round a ring, looking obliquely inwards: four to eight photos in a row show each place.
Pose loop_viewpoint(std::uint64_t seed, const Camera& camera, int index, int count);

}  // namespace tiepoint
