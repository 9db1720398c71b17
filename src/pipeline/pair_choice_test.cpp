#include "pipeline/pair_choice.h"

#include <gtest/gtest.h>

#include <algorithm>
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
    return std::ranges::contains(linked, ImageIds{std::min(a, b), std::max(a, b)});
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

}  // namespace
}  // namespace tiepoint
