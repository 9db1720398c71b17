// Features and matches on a cluster: the driver's side.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "pipeline/findings.h"
#include "pipeline/photo_set.h"
#include "pipeline/shard.h"
#include "pipeline/workers.h"
#include "tiepoint/cluster.h"

namespace tiepoint {

/// Cuts the work into shards. How it is cut, and who does which when, never changes a result.
class ClusterWorkers final : public Workers {
 public:
  /// `blank` is a shard without images. `saved` is its folder's.
  ClusterWorkers(Cluster& cluster, Shard blank, PhotoSet& photos, SavedWork& saved,
                 Findings& findings, Monitor& monitor);

  void describe_and_try(const PairList& pairs) override;
  void try_pairs(PairList pairs) override;

 private:
  [[nodiscard]] Shard shard_of(std::span<const std::uint32_t> images) const;
  [[nodiscard]] Shard shard_of(std::span<const ImagePair> pairs) const;
  void take_features(std::span<const std::uint32_t> images, const ShardAnswer& answer);
  void take_pairs(std::span<ImagePair> pairs, const ShardAnswer& answer);

  /// Sends parts of at most `most` items, and hands each to `take` with its answer.
  template <class Item, class Take>
  void run_in_shards(std::span<Item> items, std::size_t most, const Take& take);

  Cluster& cluster_;
  Shard blank_;
  PhotoSet& photos_;
  SavedWork& saved_;
  Findings& findings_;
  Monitor& monitor_;
  std::size_t next_id_ = 0;
  std::set<std::string> said_;
};

}  // namespace tiepoint
