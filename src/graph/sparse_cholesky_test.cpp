#include "graph/sparse_cholesky.h"

#include <gtest/gtest.h>

#include "core/random.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint::graph {
namespace {

std::vector<BlockPair> random_pairs(Index blocks, Index count, Random& random) {
  std::vector<BlockPair> pairs(count);
  for (BlockPair& pair : pairs) pair = {random.below(blocks), random.below(blocks)};
  return pairs;
}

/// Columns and values, in both blocks.
std::vector<std::pair<Index, double>> random_row(BlockPair pair, std::span<const Index> starts,
                                                 Random& random) {
  std::vector<std::pair<Index, double>> row;
  for (const Index block : {pair.a, pair.b}) {
    for (Index i = starts[block]; i < starts[block + 1]; ++i) row.emplace_back(i, random.normal());
  }
  return row;
}

TEST(SparseCholesky, SolvesRandomSystemsWithTheSameBitsAtAnyThreadCount) {
  for (const auto& [blocks, pair_count] :
       {std::pair<Index, Index>{1, 0}, {50, 20}, {900, 900}, {300, 900}, {60, 2000}}) {
    Random random(blocks);
    std::vector<Index> sizes(blocks);
    std::vector<Index> starts{0};
    for (Index& size : sizes) starts.push_back(starts.back() + (size = 1 + random.below(7)));
    std::vector<BlockPair> pairs = random_pairs(blocks, pair_count, random);
    for (Index i = 0; i < blocks; ++i) pairs.push_back({i, i});
    SparseCholesky cholesky(find_supernodes(sizes, pairs).value());

    // The identity, and the square of a random row for each pair of blocks.
    const auto solve = [&](double diagonal, int threads) {
      Random entries(1);
      const std::span<double> values = cholesky.reset();
      std::vector<double> x(starts.back());
      const auto add = [&](Index row, Index col, double value) {
        if (cholesky.stores(row, col)) values[cholesky.locate(row, col)] += value;
        x[row] += value * sin(col);
      };
      for (Index row = 0; row < x.size(); ++row) add(row, row, diagonal);
      for (const BlockPair pair : pairs) {
        const auto slopes = random_row(pair, starts, entries);
        for (const auto& [row, left] : slopes) {
          for (const auto& [col, right] : slopes) add(row, col, left * right);
        }
      }
      with_threads(threads, [&] { cholesky.factorise(); });
      cholesky.solve(x);
      return x;
    };
    const std::vector<double> x = solve(1, 0);
    for (Index i = 0; i < x.size(); ++i) ASSERT_NEAR(x[i], sin(i), 1e-11) << blocks << " blocks";
    EXPECT_EQ(x, solve(1, 1));
    EXPECT_FALSE(std::isfinite(solve(-1e6, 0)[0]));
  }
}

TEST(SparseCholesky, DeclinesAPatternThatFillsIn) {
  constexpr Index kBlocks = 6000;
  Random random(1);
  EXPECT_FALSE(
      find_supernodes(std::vector<Index>(kBlocks, 6), random_pairs(kBlocks, 4 * kBlocks, random)));
}

}  // namespace
}  // namespace tiepoint::graph
