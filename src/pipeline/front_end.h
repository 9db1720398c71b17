// From photos to verified matches.
#pragma once

#include <filesystem>
#include <memory>

#include "pipeline/feature_stage.h"
#include "pipeline/monitor.h"
#include "pipeline/photo_set.h"
#include "pipeline/saved_work.h"
#include "tiepoint/reconstruct.h"

namespace tiepoint {

struct FrontEndFolders {
  std::filesystem::path saved;    ///< Of the work that outlasts the run; empty for none.
  std::filesystem::path scratch;  ///< On the output's disk. It is left as it was found.
};

struct FrontEndResult {
  Reused reused;
  PairCounts pairs;
  std::unique_ptr<SavedWork> saved;  ///< It may still be writing.
};

/// Fills in the capture's keypoints and pairs, and skips the photos that cannot be decoded.
FrontEndResult find_pairs(PhotoSet& photos, const FeatureStageOptions& features,
                          const ReconstructOptions& options, const FrontEndFolders& folders,
                          Device device, Monitor& monitor);

}  // namespace tiepoint
