#include "tiepoint/latch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "compute/for_each.h"
#include "core/random.h"
#include "features/latch_bits.h"
#include "features/test_pictures.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

using Latch = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Latch);

using Bytes = std::vector<std::uint8_t>;
constexpr std::size_t kBytes = 64;

Found find(const Picture& picture, const LatchOptions& options, const Stream& stream) {
  return Found(latch(Uploaded(picture, stream).view, options, stream));
}

Bytes describe(const Picture& picture, const std::vector<Keypoint>& keypoints, const Stream& stream,
               int bits = 512) {
  return to_host(
      describe_latch(Uploaded(picture, stream).view, to_device(keypoints, stream), bits, stream));
}

int hamming(const std::uint8_t* a, const std::uint8_t* b, std::size_t bytes = kBytes) {
  int sum = 0;
  for (std::size_t i = 0; i < bytes; ++i) sum += std::popcount(static_cast<unsigned>(a[i] ^ b[i]));
  return sum;
}

double pixels_between(const Keypoint& a, const Keypoint& b) {
  return std::hypot(a.x - b.x, a.y - b.y);
}

Picture noise(int width, int height) {
  Random random(width, height);
  return {width, height, [&](double /*x*/, double /*y*/) { return random.uniform(-200, 455); }};
}

/// In, on the edge of and far beyond a picture, at all sizes.
std::vector<Keypoint> scattered(const Picture& picture, int count) {
  Random random(count);
  std::vector<Keypoint> keypoints{{0, 0, 1.5F, 0}, {-3e38F, 3e38F, 3e38F, 1e6F}, {1, 1, 1e-30F, 0}};
  while (std::ssize(keypoints) < count) {
    keypoints.push_back({static_cast<float>(random.uniform(-40, picture.width + 40)),
                         static_cast<float>(random.uniform(-40, picture.height + 40)),
                         static_cast<float>(std::exp2(random.uniform(-1, 4))),
                         static_cast<float>(random.uniform(-7, 7))});
  }
  return keypoints;
}

TEST_P(Latch, BitsCompareTheDistancesOfPatches) {
  // Smooth, so that it hardly matters which pixel a sample falls in.
  const auto shade = [texture = Texture()](double x, double y) {
    return 128 + texture(x / 3, y / 3);
  };
  const Picture picture(300, 300, shade);
  for (const Keypoint& k :
       {Keypoint{150.3F, 140.8F, 1.5F, 0}, {140, 160, 2.3F, 2}, {150, 150, 3, -1}}) {
    const auto sample = [&](const std::uint8_t* block, int i) {
      const int row = i / 8;
      const double u = (4 * block[0] + i % 8 - 31.5) * 24 / 64 * k.scale;
      const double v = (4 * block[1] + row - 31.5) * 24 / 64 * k.scale;
      return shade(k.x + u * std::cos(k.angle) - v * std::sin(k.angle),
                   k.y + u * std::sin(k.angle) + v * std::cos(k.angle));
    };
    Bytes expected(kBytes);
    for (int bit = 0; bit < 512; ++bit) {
      const std::uint8_t* triplet = kLatchTriplets[bit];
      double lead = 0;
      for (int i = 0; i < 64; ++i) {
        const double anchor = sample(triplet, i);
        lead += square(anchor - sample(triplet + 2, i)) - square(anchor - sample(triplet + 4, i));
      }
      expected[bit / 8] |= (lead < 0 ? 1 : 0) << bit % 8;
    }
    EXPECT_LT(hamming(describe(picture, {k}, stream()).data(), expected.data()), 30);
  }
}

TEST_P(Latch, DescribesAnyKeypointAsThePlainLoopsDo) {
  for (const Picture& picture : {noise(203, 150), textured(320, 97), noise(1, 1), noise(3, 90)}) {
    const std::vector<Keypoint> keypoints = scattered(picture, 301);
    const Ladder ladder(Uploaded(picture, {}).view, PlaceWindows::kLastSide, {});
    std::vector<LatchWindow> windows(keypoints.size());
    const PlaceWindows place{ladder.view(), keypoints.data(), nullptr, {}, windows.data()};
    Bytes expected(keypoints.size() * kBytes);
    Bytes halves;
    for (std::size_t i = 0; i < keypoints.size(); ++i) {
      place(i);
      compare_patches_plainly(windows[i], kBytes, &expected[i * kBytes]);
      halves.insert(halves.end(), &expected[i * kBytes], &expected[i * kBytes + kBytes / 2]);
    }
    EXPECT_TRUE(describe(picture, keypoints, stream()) == expected);
    EXPECT_TRUE(describe(picture, keypoints, stream(), 256) == halves);
  }
}

TEST_P(Latch, AKeypointOnTheBorderSeesTheEdgeRepeated) {
  const Picture picture = textured(120, 90);
  const Picture padded(220, 190, [&](double x, double y) {
    return picture.at(std::clamp(x - 50, 0.5, 119.5), std::clamp(y - 50, 0.5, 89.5));
  });
  const Bytes own = describe(picture, {{2, 45, 1.5F, 1}, {115, 88, 1.5F, -2}}, stream());
  const Bytes wide = describe(padded, {{52, 95, 1.5F, 1}, {165, 138, 1.5F, -2}}, stream());
  EXPECT_LT(hamming(own.data(), wide.data(), 2 * kBytes), 50);
  EXPECT_GT(hamming(own.data(), own.data() + kBytes), 150);
}

TEST_P(Latch, ItsOwnKeypointsGetTheSameRowsAgain) {
  const Picture picture = textured(240, 170);
  const Found found = find(picture, {.bits = 256}, stream());
  ASSERT_GT(found.size(), 500);
  EXPECT_TRUE(describe(picture, found.keypoints, stream(), 256) == found.descriptors);
}

TEST_P(Latch, PlacesSpotsBetweenPixelsAndPointsThemUphill) {
  for (int i = 0; i < 24; ++i) {
    const double cx = i < 2 ? 60 : 56 + 0.37 * i;
    const double cy = i < 2 ? 55.5 : 60 - 0.29 * i;
    const double angle = 0.26 * i - 3;
    const Picture picture(120, 111, [&](double x, double y) {
      const double spot = std::exp(-(square(x - cx) + square(y - cy)) / (2 * square(2.5)));
      const double slope = 0.7 * ((x - cx) * std::cos(angle) + (y - cy) * std::sin(angle));
      return slope + (i % 2 == 0 ? 60 + 180 * spot : 200 - 180 * spot);
    });
    const Found found = find(picture, {.max_features = 3}, stream());
    ASSERT_EQ(found.size(), 3) << i;
    for (const Keypoint& k : found.keypoints) {
      EXPECT_LT(std::hypot(k.x - cx, k.y - cy), 0.06 * k.scale) << i;
      EXPECT_NEAR(k.angle, angle, 0.1) << i;
    }
  }
}

TEST_P(Latch, FindsCornersButNotEdges) {
  const Picture picture(200, 200, [](double x, double y) { return x > 90 && y > 110 ? 200 : 50; });
  const Found found = find(picture, {}, stream());
  EXPECT_GE(found.size(), 4);
  for (const Keypoint& k : found.keypoints) EXPECT_LT(pixels_between(k, {90, 110}), 2 * k.scale);
}

TEST_P(Latch, QuarterTurnsMoveEveryKeypointExactly) {
  Picture picture = textured(253, 190);
  for (int turn = 0; turn < 4; ++turn) {
    const Found before = find(picture, {}, stream());
    const Found after = find(picture.turned(), {}, stream());
    ASSERT_GT(before.size(), 500);
    ASSERT_EQ(after.size(), before.size());
    int changed_bits = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Keypoint expected = picture.turned(before.keypoints[i]);
      const auto same = std::ranges::find_if(after.keypoints, [&](const Keypoint& k) {
        return k.scale == expected.scale && pixels_between(k, expected) < 1e-4;
      });
      ASSERT_NE(same, after.keypoints.end());
      EXPECT_NEAR(std::remainder(same->angle - expected.angle, 2 * kPi), 0, 1e-5);
      changed_bits += hamming(before.row(i), after.row(same - after.keypoints.begin()));
    }
    EXPECT_LT(changed_bits, before.size() / 10);
    picture = picture.turned();
  }
}

TEST_P(Latch, MatchesAfterATurnAZoomAndALossOfContrast) {
  const Found a = find(textured(200, 200), {.max_features = 200}, stream());
  const Found b = find(SecondView::picture(), {.max_features = 3000}, stream());
  for (const std::size_t bytes : {kBytes, kBytes / 2}) {
    int right = 0;
    std::vector<int> distances(b.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) distances[j] = hamming(a.row(i), b.row(j), bytes);
      const Keypoint& k = b.keypoints[std::ranges::min_element(distances) - distances.begin()];
      right += pixels_between(k, SecondView::move(a.keypoints[i])) < k.scale / 2 ? 1 : 0;
    }
    EXPECT_GT(right, 150) << bytes;
  }
}

TEST_P(Latch, ACapKeepsCornersInFaintRegionsToo) {
  const Picture picture(400, 300, [texture = Texture()](double x, double y) {
    return 128 + texture(x, y) / (x < 200 ? 1 : 2);
  });
  const Found capped = find(picture, {.max_features = 800}, stream());
  ASSERT_EQ(capped.size(), 800);
  EXPECT_GT(std::ranges::count_if(capped.keypoints, [](Keypoint k) { return k.x > 200; }), 60);
}

TEST_P(Latch, DevicesGiveTheSameBits) {
  if (!stream().is_cuda()) GTEST_SKIP() << "compares a GPU with the CPU";
  for (const Picture& picture : {textured(401, 300), noise(640, 480)}) {
    for (const int most : {500, 100000}) {
      EXPECT_TRUE(find(picture, {most}, Stream()) == find(picture, {most}, stream()));
    }
  }
}

TEST_P(Latch, RefusesWhatItCannotDescribe) {
  const Picture picture = textured(20, 20);
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const Keypoint& bad : {Keypoint{kNan, 1, 1, 0},
                              {1, kInfinity, 1, 0},
                              {1, 1, 0, 0},
                              {1, 1, kNan, 0},
                              {1, 1, 1, kNan}}) {
    EXPECT_THROW(describe(picture, {{1, 1, 1, 0}, bad}, stream()), InputError);
  }
  EXPECT_THROW(describe(picture, {}, stream(), 128), InputError);
  EXPECT_THROW(find(picture, {.bits = 64}, stream()), InputError);
  EXPECT_TRUE(describe(picture, {}, stream()).empty());
}

}  // namespace
}  // namespace tiepoint
