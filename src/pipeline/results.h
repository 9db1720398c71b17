// What a reconstruction leaves in its output folder.
#pragma once

#include <filesystem>

#include "scene/capture.h"
#include "tiepoint/reconstruct.h"

namespace tiepoint {

/// Writes sparse/0, sparse/1, ..., points.ply, which is of the first model, and most of
/// report.html.
void write_models(const Reconstruction& result, const Capture& capture,
                  const std::filesystem::path& folder);

/// Writes summary.json, and the rest of report.html.
void write_summary(const Reconstruction& result, const std::filesystem::path& folder);

}  // namespace tiepoint
