// What a reconstruction leaves in its output folder.
#pragma once

#include <filesystem>

#include "tiepoint/reconstruct.h"

namespace tiepoint {

/// Writes sparse/0, sparse/1, ... and points.ply, which is of the first model.
void write_models(const Reconstruction& result, const std::filesystem::path& folder);

/// Writes summary.json.
void write_summary(const Reconstruction& result, const std::filesystem::path& folder);

}  // namespace tiepoint
