// Finding features and matches on other machines.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/portability.h"

namespace tiepoint {

struct ShardResult {
  std::size_t id = 0;
  std::string bytes;
};

/// Carries shards to workers, and their results back. Each worker needs the same build of Tiepoint,
/// and must see the photos, the masks and the output folder under the same absolute paths.
/// reconstruct() calls these from one thread at a time, which need not be its caller's, and stops
/// if one throws.
class TIEPOINT_API Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  /// Has some worker call run_shard(), and does not wait for it.
  virtual void submit(std::size_t id, std::string shard) = 0;

  /// Each result once, in any order. Nothing if none has come within a moment.
  virtual std::optional<ShardResult> collect() = 0;
};

/// A worker's job. A shard may be run any number of times, also at once, so one whose worker died
/// is simply run again. `device` and `threads` are as in ReconstructOptions.
TIEPOINT_API std::string run_shard(std::string_view shard, const std::string& device = "auto",
                                   int threads = 0);

}  // namespace tiepoint
