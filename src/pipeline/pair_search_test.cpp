#include "pipeline/pair_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/random.h"

namespace tiepoint {
namespace {

using Overlap = std::function<std::uint32_t(std::uint32_t, std::uint32_t)>;

std::uint32_t apart(std::uint32_t a, std::uint32_t b) { return max(a, b) - min(a, b); }

Ranking ranked_by(std::uint32_t count, const Overlap& likeness) {
  Ranking ranking(count, std::vector<std::uint32_t>(count));
  for (std::uint32_t image = 0; image < count; ++image) {
    std::iota(ranking[image].begin(), ranking[image].end(), 0);
    std::erase(ranking[image], image);
    std::ranges::stable_sort(ranking[image], std::greater(),
                             [&](std::uint32_t other) { return likeness(image, other); });
  }
  return ranking;
}

std::set<ImageIds> searched(Ranking ranking, const Overlap& overlap, std::size_t budget,
                            bool joins) {
  std::set<ImageIds> tried;
  PairSearch search(std::move(ranking), [&](const PairList& pairs) {
    std::vector<std::uint32_t> inliers;
    for (const ImageIds& pair : pairs) {
      EXPECT_TRUE(tried.insert(pair).second);
      inliers.push_back(overlap(pair[0], pair[1]));
    }
    return inliers;
  });
  search.grow(budget);
  if (joins) search.join_groups();
  return tried;
}

TEST(PairSearch, ClosesALoopThatNearDuplicatesOutrank) {
  // Frames of a video overlap up to 30 apart. Its two ends overlap a little.
  constexpr std::uint32_t kFrames = 400;
  const auto overlap = [](std::uint32_t a, std::uint32_t b) -> std::uint32_t {
    if (apart(a, b) > kFrames - 10) return 40;
    return apart(a, b) < 30 ? 20 * (30 - apart(a, b)) : 0;
  };
  const auto tried = searched(ranked_by(kFrames, overlap), overlap, 24, false);
  EXPECT_LE(tried.size(), 24 * kFrames);
  const auto closes = [](const ImageIds& pair) { return pair[1] - pair[0] > kFrames - 10; };
  EXPECT_GE(std::ranges::count_if(tried, closes), 5);
  for (std::uint32_t image = 1; image < kFrames; ++image) {
    EXPECT_TRUE(tried.contains({image - 1, image}));
  }
}

TEST(PairSearch, FindsWhatAPoorRankingMissesAndStopsWhenNothingIsLeft) {
  constexpr std::uint32_t kSide = 20;
  const auto overlap = [](std::uint32_t a, std::uint32_t b) -> std::uint32_t {
    return max(apart(a / kSide, b / kSide), apart(a % kSide, b % kSide)) == 1 ? 500 : 0;
  };
  const auto half_blind = [&](std::uint32_t a, std::uint32_t b) {
    Random random(min(a, b), max(a, b));
    return random.below(2) * overlap(a, b) + random.below(100);
  };
  const auto tried = searched(ranked_by(square(kSide), half_blind), overlap, 30, true);
  const auto overlaps = [&](const ImageIds& pair) { return overlap(pair[0], pair[1]) > 0; };
  EXPECT_GT(std::ranges::count_if(tried, overlaps),
            0.95 * std::ranges::count_if(all_pairs(square(kSide)), overlaps));
  EXPECT_LT(tried.size(), 20 * square(kSide));
}

TEST(PairSearch, JoinsGroupsAndLonePhotosThatGrowthLeavesApart) {
  // Two sides of a house, in which all overlap all, and a close-up. Each has one link, which is far
  // down the ranking.
  constexpr std::uint32_t kCloseUp = 80;
  const std::set<ImageIds> links{{20, 60}, {45, kCloseUp}};
  const auto is_one_side = [](std::uint32_t a, std::uint32_t b) { return a / 40 == b / 40; };
  const auto overlap = [&](std::uint32_t a, std::uint32_t b) -> std::uint32_t {
    return is_one_side(a, b) || links.contains({a, b}) ? 200 : 0;
  };
  const Ranking ranking = ranked_by(kCloseUp + 1, is_one_side);
  EXPECT_FALSE(std::ranges::includes(searched(ranking, overlap, 12, false), links));
  EXPECT_TRUE(std::ranges::includes(searched(ranking, overlap, 12, true), links));
}

}  // namespace
}  // namespace tiepoint
