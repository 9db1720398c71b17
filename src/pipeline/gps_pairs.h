// Which pairs `reconstruct` matches: all, unless the photos are many and GPS tells which are near.
#pragma once

#include <span>
#include <vector>

#include "pipeline/pair_choice.h"

namespace tiepoint {

/// Fixes only say where to look first. Verified pairs then lead on to whatever else overlaps, and a
/// photo that they leave cut off is tried with all, so a wrong fix costs time and no photo.
class GpsPairs {
 public:
  explicit GpsPairs(std::span<const CaptureImage> images);

  /// Whether a pair has been chosen so far. The lower image is first.
  [[nodiscard]] bool has(const ImageIds& pair) const {
    return is_chosen_.empty() || is_chosen_[pair[1]][pair[0]];
  }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Chooses more, given all that have been verified. There are none once the choice is complete.
  PairList extend(std::span<const ImagePair> verified);

 private:
  PairList choose(PairList pairs);

  std::vector<std::vector<bool>> is_chosen_;  // By second and first image; empty if all are.
  std::size_t size_ = 0;
};

}  // namespace tiepoint
