// Endless open land: hills, parcels, buildings and shrubs. Lengths are metres, and z is up.
#pragma once

#include <cstdint>

#include "tiepoint/camera.h"
#include "tiepoint/photo.h"
#include "tiepoint/pose.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// When a photo is taken. Each index has its own exposure, sensor noise and stir of the foliage.
struct Moment {
  std::uint64_t index = 0;
  float wind = 0;  ///< At 1, the grass's finest grain is more stirred than still.
};

/// Of the ground.
double land_height(std::uint64_t seed, const Vec2d& place);

/// Fills `photo`, whose memory it reuses. The camera is SIMPLE_RADIAL, some tens of metres up, and
/// sees nothing within 20° of the horizon.
void photograph_land(std::uint64_t seed, Moment moment, const Camera& camera,
                     const Pose& cam_from_world, const Stream& stream, Photo& photo);

}  // namespace tiepoint
