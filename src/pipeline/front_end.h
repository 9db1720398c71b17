// From photos to verified matches.
#pragma once

#include "pipeline/feature_stage.h"
#include "pipeline/monitor.h"
#include "pipeline/photo_set.h"
#include "pipeline/saved_work.h"

namespace tiepoint {

/// Fills in the capture's keypoints and pairs, and skips the photos that cannot be decoded. Photos
/// pass through decoding, features, matching with earlier photos and verification as on an
/// assembly line, so that all four stages work at once. What is saved skips its stages, and what is
/// not gets saved.
void find_pairs(PhotoSet& photos, const FeatureStageOptions& options, SavedWork& saved,
                Device device, Monitor& monitor);

}  // namespace tiepoint
