// Those who find features and matches: this process, or a cluster.
#pragma once

#include "pipeline/feature_stage.h"
#include "pipeline/pair_choice.h"

namespace tiepoint {

struct WorkOptions {
  FeatureStageOptions features;
  bool may_approximate = false;  ///< As in PairStageOptions.
};

/// Results go to the Findings that the workers were given, and are there when a call returns.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  virtual ~Workers() = default;

  /// First, and once. Finds every image's features, or skips it, and tries `pairs`.
  virtual void describe_and_try(const PairList& pairs) = 0;

  virtual void try_pairs(PairList pairs) = 0;
};

}  // namespace tiepoint
