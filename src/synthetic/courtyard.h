// The scene that Tiepoint renders: a monument in a walled court, and a walk around it.
#pragma once

#include <cstdint>

#include "synthetic/tracer.h"

namespace tiepoint {

Stage build_courtyard(std::uint64_t seed);

/// cam_from_world of photo `index` out of `count`.
Pose viewpoint(std::uint64_t seed, int index, int count);

}  // namespace tiepoint
