#include "core/clusters.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace tiepoint {
namespace {

std::vector<std::uint32_t> numbers_below(std::uint32_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

TEST(Clusters, CoverALatticeOnceWithCompactGroups) {
  constexpr std::uint32_t kSide = 30;
  const std::vector<std::uint32_t> all = numbers_below(kSide * kSide);
  std::vector<Bond> bonds;
  for (const std::uint32_t i : all) {
    if (i % kSide > 0) bonds.push_back({{i - 1, i}, 100.0 + i * 7 % 11});
    if (i >= kSide) bonds.push_back({{i - kSide, i}, 60.0 + i * 5 % 13});
  }
  const auto groups = cluster_by_bonds(all, bonds, 64);
  EXPECT_LE(groups.size(), all.size() / 32);
  std::vector<std::uint32_t> covered;
  std::vector<std::size_t> group_of(all.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    EXPECT_LE(groups[i].size(), 96);
    covered.insert(covered.end(), groups[i].begin(), groups[i].end());
    for (const std::uint32_t member : groups[i]) group_of[member] = i;
  }
  std::ranges::sort(covered);
  EXPECT_EQ(covered, all);
  const auto is_cut = [&](const Bond& bond) {
    return group_of[bond.ends[0]] != group_of[bond.ends[1]];
  };
  // Squares of 6 × 6 would cut a seventh, and pairs of whole rows a quarter.
  EXPECT_LT(std::ranges::count_if(bonds, is_cut), std::ssize(bonds) / 5);
}

TEST(Clusters, DoNotCrossAWeakBondBecauseTheStrongPartnerIsTaken) {
  const std::vector<Bond> bonds{
      {{0, 1}, 100}, {{1, 2}, 90}, {{2, 3}, 50}, {{3, 4}, 90}, {{4, 5}, 100}};
  const std::vector<std::vector<std::uint32_t>> wanted{{0, 1, 2}, {3, 4, 5}};
  EXPECT_EQ(cluster_by_bonds(numbers_below(6), bonds, 3), wanted);
}

}  // namespace
}  // namespace tiepoint
