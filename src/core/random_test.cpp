#include "core/random.h"

#include <gtest/gtest.h>

#include <array>
#include <set>

namespace tiepoint {
namespace {

TEST(Random, DependsOnEveryKeyAndOnTheirOrderAlone) {
  EXPECT_EQ(Random(1, 2).bits(), Random(1U, std::uint64_t{2}).bits());
  std::set<std::uint64_t> seen;
  for (int a = 0; a < 50; ++a) {
    seen.insert(Random(a).bits());
    for (int b = 0; b < 50; ++b) {
      Random random(a, b);
      seen.insert({random.bits(), random.bits()});
    }
  }
  EXPECT_EQ(seen.size(), 50 + 2 * 50 * 50);
}

TEST(Random, HasTheStatedDistributionsAcrossNeighbouringKeys) {
  constexpr int kDraws = 70'000;
  std::array<int, 7> counts{};
  std::array<double, 4> means{};
  for (int key = 0; key < kDraws; ++key) {
    Random random(key);
    ++counts.at(random.below(counts.size()));
    const double uniform = random.uniform(2, 4);
    ASSERT_TRUE(uniform >= 2 && uniform < 4);
    const double normal = random.normal();
    const std::array terms{uniform, normal, square(normal), square(square(normal))};
    for (std::size_t i = 0; i < terms.size(); ++i) means[i] += terms[i] / kDraws;
  }
  // Four standard deviations each.
  for (const int count : counts) EXPECT_NEAR(count, 10'000, 370);
  EXPECT_NEAR(means[0], 3, 0.009);
  EXPECT_NEAR(means[1], 0, 0.015);
  EXPECT_NEAR(means[2], 1, 0.022);
  EXPECT_NEAR(means[3], 3, 0.15);
}

}  // namespace
}  // namespace tiepoint
