// Where features and matches go once they are found, whoever finds them.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/likeness.h"
#include "pipeline/monitor.h"
#include "pipeline/pair_choice.h"
#include "pipeline/saved_work.h"
#include "tiepoint/features.h"

namespace tiepoint {

/// Fills a capture's keypoints and pairs, from empty. The three stations of a line that call
/// add_features(), needing_work() and add_pairs() may work at once.
class Findings {
 public:
  /// Pairs are recalled from `saved`, and go there.
  Findings(Capture& capture, SavedWork& saved, bool ranks, Monitor& monitor);

  /// `features` are on the host. Threads may add different images at once.
  void add_features(std::uint32_t image, const Features& features, bool is_reused);

  /// Those of the pairs that have features on both sides, and no saved result.
  std::vector<ImagePair> needing_work(std::span<const ImageIds> pairs);

  /// Those, once they are verified or rejected.
  void add_pairs(std::vector<ImagePair> pairs);

  /// For pairs that have been through the above.
  [[nodiscard]] std::vector<std::uint32_t> inliers_of(const PairList& pairs) const;

  /// Once, after all features, and only if it `ranks`.
  Ranking take_ranking(std::size_t length);

  [[nodiscard]] bool is_reused(std::uint32_t image) const { return is_reused_[image] != 0; }
  [[nodiscard]] Reused reused() const;

 private:
  void keep_verified(std::vector<ImagePair> pairs);

  Capture& capture_;
  SavedWork& saved_;
  Monitor& monitor_;
  std::optional<Likeness> likeness_;
  std::vector<std::uint8_t> is_reused_;
  std::size_t reused_pairs_ = 0;
  std::mutex mutex_;
  std::map<ImageIds, std::uint32_t> inliers_;  // Of the verified pairs.
};

}  // namespace tiepoint
