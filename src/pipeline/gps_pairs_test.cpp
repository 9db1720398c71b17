#include "pipeline/gps_pairs.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "core/random.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kSide = 24;

/// A square survey, under names that say nothing of the order.
std::vector<CaptureImage> survey() {
  std::vector<CaptureImage> images(square(kSide));
  for (std::uint32_t i = 0; i < images.size(); ++i) {
    const std::uint32_t row = i / kSide;
    images[i].name = fmt::format("{}", mix_bits(i));
    images[i].location = {{50 + 2e-4 * row, 8 + 3e-4 * (i % kSide), 100}};
  }
  return images;
}

std::size_t shared_by(const ImageIds& pair) {
  const auto apart = [](std::uint32_t a, std::uint32_t b) { return max(a, b) - min(a, b); };
  const std::uint32_t steps =
      max(apart(pair[0] / kSide, pair[1] / kSide), apart(pair[0] % kSide, pair[1] % kSide));
  return steps > 3 ? 0 : 800 >> (2 * (steps - 1));
}

/// Runs the choice to its end, checks that it has every pair that overlaps, and returns its share
/// of all pairs.
double share_tried(const std::vector<CaptureImage>& images) {
  GpsPairs choice(images);
  const PairList all = all_pairs(images.size());
  PairList pairs = all;
  std::erase_if(pairs, [&](const ImageIds& pair) { return !choice.has(pair); });
  std::vector<ImagePair> verified;
  std::size_t tried = 0;
  for (; !pairs.empty(); pairs = choice.extend(verified)) {
    tried += pairs.size();
    for (const ImageIds& pair : pairs) {
      if (shared_by(pair) > 0)
        verified.push_back({pair, std::vector<KeypointMatch>(shared_by(pair))});
    }
  }
  EXPECT_EQ(tried, choice.size());
  EXPECT_EQ(verified.size(), std::ranges::count_if(all, shared_by));
  return static_cast<double>(tried) / static_cast<double>(all.size());
}

TEST(GpsPairs, FindsAllOverlapInASmallShareOfPairs) { EXPECT_LT(share_tried(survey()), 0.15); }

TEST(GpsPairs, LosesNothingToWrongMissingOrStuckFixes) {
  std::vector<CaptureImage> images = survey();
  images[5].location.reset();
  std::swap(images[30].location, images[500].location);
  for (int i = 100; i < 110; ++i) images[i].location->position[0] += 1;
  for (int i = 200; i < 220; ++i) images[i].location = images[0].location;
  EXPECT_LT(share_tried(images), 0.3);
}

TEST(GpsPairs, TakesAllWithoutEnoughFixes) {
  std::vector<CaptureImage> images = survey();
  images.resize(60);
  EXPECT_EQ(share_tried(images), 1);
}

}  // namespace
}  // namespace tiepoint
