// Features and matches on this process's threads and GPU.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "pipeline/feature_stage.h"
#include "pipeline/findings.h"
#include "pipeline/pair_stage.h"
#include "pipeline/saved_work.h"
#include "pipeline/workers.h"

namespace tiepoint {

/// Photos pass through decoding, features, matching with earlier photos and verification as on an
/// assembly line, so that all stages work at once. Features that are saved skip their stages, and
/// the others get saved.
class LocalWorkers final : public Workers {
 public:
  /// `keys` are those under which the images' features are saved, where that is known, or 0.
  LocalWorkers(PhotoSet& photos, const WorkOptions& options, const MemoryPlan& plan,
               const std::filesystem::path& spill_folder, SavedWork& saved, Findings& findings,
               Monitor& monitor, std::vector<std::uint64_t> keys = {});

  void describe_and_try(const PairList& pairs) override;
  void try_pairs(PairList pairs) override;

 private:
  struct Arrival;

  Arrival fetch(std::uint32_t image);
  void keep_features(Arrival& arrival);
  Stations<PairBatch, void> verifying_and_keeping();

  PhotoSet& photos_;
  SavedWork& saved_;
  Findings& findings_;
  Monitor& monitor_;
  FeatureStage feature_stage_;
  PairStage pair_stage_;
  Stream download_stream_;
  std::uint64_t machine_key_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace tiepoint
