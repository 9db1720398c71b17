// Why photos did not make it into a model.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/photo_set.h"
#include "tiepoint/reconstruct.h"

namespace tiepoint {

std::vector<LeftOut> explain_left_out(const PhotoSet& photos, std::span<const Model> models);

/// `source` is the folder or the database that the capture is from.
std::string explain_no_model(const Capture& capture, const std::filesystem::path& source);

}  // namespace tiepoint
