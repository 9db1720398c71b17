// Finds the pairs that overlap by trying a few for each image, and learning from what they show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "pipeline/likeness.h"
#include "pipeline/pair_choice.h"

namespace tiepoint {

/// Matches and verifies pairs, or recalls that it has, and returns each one's number of inliers.
using PairTrial = std::function<std::vector<std::uint32_t>(const PairList&)>;

/// No pair is tried twice. The same answers give the same trials, so a second run asks for nothing
/// new. An image with an empty ranking asks for nothing, but others may ask for it.
class PairSearch {
 public:
  PairSearch(Ranking ranking, PairTrial trial);

  /// For pairs that were tried before the search.
  void record(const PairList& pairs, std::span<const std::uint32_t> inliers);

  /// Each image asks for up to `budget` pairs, in a few rounds. The first takes the top of its
  /// ranking. The others take what shares the most with its verified partners, and the best-ranked
  /// images that those do not lead to, which close loops. An image that has enough partners stops
  /// after a round that gave it none.
  void grow(std::size_t budget);

  /// While the images fall into several groups, tries the best-ranked pairs across them: the more
  /// for each image, the smaller its group is.
  void join_groups();

 private:
  struct Image {
    std::set<std::uint32_t> tried;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> partners;  ///< And their inliers.
  };

  template <class Propose>
  std::size_t try_proposals(const Propose& propose);
  [[nodiscard]] std::vector<std::uint32_t> next_partners(std::uint32_t image,
                                                         std::size_t count) const;
  [[nodiscard]] std::vector<std::uint32_t> groups() const;

  Ranking ranking_;
  PairTrial trial_;
  std::vector<Image> images_;
};

}  // namespace tiepoint
