// Which images look alike, from a few large features of each. It needs no vocabulary.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/monitor.h"
#include "pipeline/pair_choice.h"
#include "tiepoint/descriptors.h"

namespace tiepoint {

/// The descriptors of an image's largest keypoints, which best survive a change of view. Two such
/// sets match some 250 times as fast as two whole ones. `descriptors` are SIFT's, on the host.
DescriptorSet strongest_descriptors(std::span<const float> scales,
                                    std::span<const std::uint8_t> descriptors,
                                    const Stream& stream);

/// For each image that `asks`, the `length` others that share the most of those features with it.
Ranking rank_by_likeness(std::span<const DescriptorSet> strongest, const std::vector<bool>& asks,
                         std::size_t length, Monitor& monitor, const Stream& stream);

}  // namespace tiepoint
