#include "pipeline/likeness.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/random.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kImages = 120;
constexpr std::uint32_t kFeatures = 200;

/// A ring of images in shuffled order, of which neighbours share a quarter of their features.
std::uint32_t image_at(std::uint32_t place) { return place * 37 % kImages; }

Likeness ring(std::size_t length) {
  Likeness likeness(kImages + 1);  // The last has no features.
  for (std::uint32_t place = 0; place < kImages; ++place) {
    std::vector<std::uint8_t> descriptors;
    Random noise(place, 1);
    for (std::uint32_t i = 0; i < kFeatures; ++i) {
      Random feature((place * 150 + i) % (kImages * 150));
      for (std::size_t k = 0; k < length; ++k) {
        const std::uint32_t flipped = noise.below(2) << noise.below(8);
        descriptors.push_back(length == 64 ? feature.below(256) ^ flipped
                                           : feature.below(100) + noise.below(20));
      }
    }
    likeness.add(image_at(place), std::vector(kFeatures, 2.0F), descriptors);
  }
  return likeness;
}

TEST(Likeness, RanksTrueNeighboursFirstForBytesAndForBits) {
  for (const std::size_t length : {128, 64}) {
    const Ranking ranking = ring(length).rank(2);
    for (std::uint32_t place = 0; place < kImages; ++place) {
      const std::vector neighbours{image_at(place + 1), image_at(place + kImages - 1)};
      EXPECT_TRUE(std::ranges::is_permutation(ranking[image_at(place)], neighbours))
          << length << " " << place;
    }
    EXPECT_TRUE(ranking.back().empty());
  }
}

TEST(Likeness, IsTheSameOnOneThread) {
  const Likeness likeness = ring(128);
  with_threads(1, [&, expected = likeness.rank(20)] { EXPECT_EQ(likeness.rank(20), expected); });
}

TEST(Likeness, EndsOnDescriptorsThatAreAllAlike) {
  Likeness likeness(8);
  for (std::uint32_t image = 0; image < 8; ++image) {
    likeness.add(image, std::vector(1000, 1.0F), std::vector<std::uint8_t>(128'000, 255));
  }
  EXPECT_EQ(likeness.rank(4), Ranking(8));
  EXPECT_EQ(Likeness(3).rank(4), Ranking(3));
}

}  // namespace
}  // namespace tiepoint
