#include "pipeline/pair_choice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/random.h"

namespace tiepoint {
namespace {

std::vector<CaptureImage> named(std::initializer_list<const char*> names) {
  std::vector<CaptureImage> images;
  for (const char* name : names) images.emplace_back().name = name;
  return images;
}

TEST(PairChoice, ASequenceGoesByName) {
  EXPECT_EQ(sequential_pairs(named({"c", "a", "d", "b"}), 1, false),
            (PairList{{0, 2}, {0, 3}, {1, 3}}));
  const auto images = named({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"});
  std::set<std::uint32_t> steps;
  for (const auto& [first, second] : sequential_pairs(images, 4, true))
    steps.insert(second - first);
  EXPECT_EQ(steps, (std::set<std::uint32_t>{1, 2, 3, 4, 8}));
  EXPECT_EQ(sequential_pairs(images, 1000, true), all_pairs(10));
}

TEST(PairChoice, NeighboursAreMeasuredInMetresAcrossTheDateLine) {
  auto images = named({"west", "east", "nowhere", "far", "high"});
  // At 60° north, 0.001° of longitude is 56 m.
  images[0].location = {{60, 179.9995, 0}};
  images[1].location = {{60, -179.9995, 0}};
  images[3].location = {{60, 179.99, 0}};
  images[4].location = {{60, 179.9995, 500}};
  EXPECT_EQ(spatial_pairs(images, {.max_distance = 57}), (PairList{{0, 1}, {0, 4}, {1, 4}}));
  EXPECT_EQ(spatial_pairs(images, {.max_distance = 55}), (PairList{{0, 4}}));
  EXPECT_EQ(spatial_pairs(images, {.least = 1, .ignores_height = false}),
            (PairList{{0, 1}, {0, 3}, {0, 4}}));
}

TEST(PairChoice, TransitivePairsAreThoseWithACommonPartner) {
  Random random(3);
  PairList linked = all_pairs(30);
  std::erase_if(linked, [&](const ImageIds& /*pair*/) { return random.uniform() > 0.07; });
  const auto are_linked = [&](std::uint32_t a, std::uint32_t b) {
    return std::ranges::count(linked, ImageIds{std::min(a, b), std::max(a, b)}) > 0;
  };
  PairList expected = all_pairs(30);
  std::erase_if(expected, [&](const ImageIds& pair) {
    for (std::uint32_t third = 0; third < 30; ++third) {
      if (are_linked(pair[0], third) && are_linked(pair[1], third)) return false;
    }
    return true;
  });
  ASSERT_GT(expected.size(), 20);
  EXPECT_EQ(transitive_pairs(30, linked), expected);
}

TEST(PairChoice, GrowthClosesALoopThatNearDuplicatesOutrank) {
  // Frames of a video overlap up to 30 apart. Its two ends overlap a little.
  constexpr std::uint32_t kFrames = 400;
  const auto overlap = [](const ImageIds& pair) -> std::uint32_t {
    const std::uint32_t apart = std::max(pair[0], pair[1]) - std::min(pair[0], pair[1]);
    if (apart > kFrames - 10) return 40;
    return apart < 30 ? 20 * (30 - apart) : 0;
  };
  Ranking ranking(kFrames, std::vector<std::uint32_t>(kFrames));
  for (std::uint32_t image = 0; image < kFrames; ++image) {
    std::iota(ranking[image].begin(), ranking[image].end(), 0);
    std::erase(ranking[image], image);
    std::ranges::stable_sort(ranking[image], std::greater(),
                             [&](std::uint32_t other) { return overlap({image, other}); });
  }
  std::set<ImageIds> tried;
  grow_pairs(ranking, {}, 24, [&](const PairList& pairs) {
    std::vector<std::uint32_t> inliers;
    for (const ImageIds& pair : pairs) {
      EXPECT_TRUE(tried.insert(pair).second);
      inliers.push_back(overlap(pair));
    }
    return inliers;
  });
  EXPECT_LE(tried.size(), 24 * kFrames);
  EXPECT_GE(
      std::ranges::count_if(
          tried, [&](const auto& pair) { return overlap(pair) == 40 && pair[1] - pair[0] > 30; }),
      5);
  for (std::uint32_t image = 1; image < kFrames; ++image) {
    EXPECT_TRUE(tried.contains({image - 1, image}));
  }
}

}  // namespace
}  // namespace tiepoint
