// From a video to a folder of photos.
#pragma once

#include <filesystem>

#include "pipeline/monitor.h"

namespace tiepoint {

/// Saves at most `most` frames as JPEG files that are named by their place in the video, which is
/// decoded once. Two frames are in memory at a time, and up to three times `most` on disk. Throws a
/// ReconstructionError if the picture does not move.
void save_frames(const std::filesystem::path& video, const std::filesystem::path& folder, int most,
                 Monitor& monitor);

}  // namespace tiepoint
