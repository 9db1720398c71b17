#include "matching/scorers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/random.h"

namespace tiepoint::matching {
namespace {

/// In the order of `scorers()`.
constexpr std::array kNames{"portable", "avx2", "avx512_vnni"};
constexpr std::size_t kStrips = 3;

/// Random sketches with bytes in the given ranges, whose ends are the most likely values.
struct Sketches {
  Sketches(std::size_t bytes, int query_high, int target_low, int target_high) : length(bytes) {
    Random random(length);
    const auto draw = [&](int low, int high) {
      const int range = high - low;
      return std::clamp(low - range + static_cast<int>(random.below(3 * range)), low, high);
    };
    for (auto& byte : queries) byte = draw(0, query_high);
    for (auto& byte : targets) byte = static_cast<std::uint8_t>(draw(target_low, target_high));
    for (auto& bias : biases) bias = random.below(1U << 16U);
  }

  /// Also checks the minima against the scores.
  [[nodiscard]] std::vector<std::uint16_t> scores(void (*score)(const ScoreTable&)) const {
    std::vector<std::uint16_t> all(kStrips * kScoredQueries * kStripRows);
    std::vector<std::uint16_t> minima(kScoredQueries * kStrips);
    const ScoreTable table{length,        kStrips,    queries.data(), targets.data(),
                           biases.data(), all.data(), minima.data(),  kStrips};
    score(table);
    for (std::size_t i = 0; i < minima.size(); ++i) {
      const std::span strip(table.scores_of(i % kStrips, i / kStrips), kStripRows);
      EXPECT_EQ(minima[i], std::ranges::min(strip));
    }
    return all;
  }

  /// For the score at `index`.
  [[nodiscard]] int opposite_nibbles(std::size_t index) const {
    const std::size_t query = index / kStripRows % kScoredQueries;
    const std::size_t strip = index / kStripRows / kScoredQueries;
    int count = 0;
    for (std::size_t i = 0; i < length; ++i) {
      const int target = targets[(strip * length + i) * kStripRows + index % kStripRows];
      count += queries[query * length + i] + target == 15 ? 1 : 0;
    }
    return count;
  }

  std::size_t length;
  std::vector<std::uint8_t> queries = std::vector<std::uint8_t>(kScoredQueries * length);
  std::vector<std::uint8_t> targets = std::vector<std::uint8_t>(kStrips * kStripRows * length);
  std::vector<std::uint16_t> biases = std::vector<std::uint16_t>(kStrips * kStripRows);
};

class Scorers : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    ASSERT_LE(scorers().size(), kNames.size());
    if (GetParam() >= scorers().size()) GTEST_SKIP() << "needs " << kNames[GetParam()];
  }
};

INSTANTIATE_TEST_SUITE_P(, Scorers, testing::Range<std::size_t>(1, kNames.size()),
                         [](const auto& each) { return kNames[each.param]; });

TEST_P(Scorers, SumProductsAsThePortableOneDoes) {
  for (const std::size_t length : {8, 32, 40, 256}) {
    const Sketches sketches(length, 2 * kSketchLimit, -kSketchLimit, kSketchLimit);
    EXPECT_EQ(sketches.scores(scorers()[GetParam()].sum_products),
              sketches.scores(scorers()[0].sum_products));
  }
}

TEST_P(Scorers, CountBitsAsThePortableOneDoesButForOppositeNibbles) {
  for (const std::size_t length : {64, 128, 256}) {
    const Sketches sketches(length, 15, 0, 15);
    const auto exact = sketches.scores(scorers()[0].sum_differing_bits);
    const auto found = sketches.scores(scorers()[GetParam()].sum_differing_bits);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      ASSERT_LE(static_cast<std::uint16_t>(exact[i] - found[i]), sketches.opposite_nibbles(i));
    }
  }
}

}  // namespace
}  // namespace tiepoint::matching
