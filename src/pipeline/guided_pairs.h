// More matches for pairs whose geometry is known: COLMAP's guided matching.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "pipeline/pair_stage.h"

namespace tiepoint {

using ReadSift = std::function<std::vector<std::uint8_t>(const CaptureImage&)>;

/// Matches each verified pair again along its epipolar lines, where a keypoint has fewer rivals,
/// and verifies the old and new matches together. A pair that gains none stays as it is.
void add_guided_matches(std::span<ImagePair> pairs, const Capture& capture, const ReadSift& read,
                        const PairStageOptions& options, const Stream& stream);

}  // namespace tiepoint
