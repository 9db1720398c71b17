// The pair of images that a model starts from.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "scene/capture.h"
#include "tiepoint/pose.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct Seed {
  std::array<std::uint32_t, 2> images{};
  Pose second_from_first;
};

/// Pairs of available images that have parallax, best first. Many matches and a wide angle both
/// count, but no direction of motion is ruled out, so a capture that only moves forward has seeds.
/// The search is as thorough as finding `count` of them needs, and may give more.
std::vector<Seed> find_seeds(const Capture& capture, std::span<const Camera> cameras,
                             const std::vector<bool>& is_available, std::size_t count,
                             const Stream& stream);

}  // namespace tiepoint
