#include "tiepoint/sift.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "features/keep_best.h"
#include "features/test_pictures.h"
#include "testing/support.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

using Sift = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Sift);

using Doubling = SiftOptions::Doubling;

Found find(const Picture& picture, const SiftOptions& options, const Stream& stream) {
  return Found(sift(Uploaded(picture, stream).view, options, stream));
}

int squared_distance(const std::uint8_t* a, const std::uint8_t* b) {
  int sum = 0;
  for (int i = 0; i < kSiftDescriptorBytes; ++i) sum += square(a[i] - b[i]);
  return sum;
}

/// The share of `a`'s features whose nearest descriptor in `b` is at most `distance` away and
/// belongs to a keypoint within `pixels` and `radians` of where `move` takes theirs.
template <class Move>
double share_repeated(const Found& a, const Found& b, Move move, double pixels, double radians,
                      int distance) {
  int repeated = 0;
  std::vector<int> distances(b.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) distances[j] = squared_distance(a.row(i), b.row(j));
    const auto nearest = std::ranges::min_element(distances);
    const Keypoint& found = b.keypoints[nearest - distances.begin()];
    const Keypoint expected = move(a.keypoints[i]);
    if (*nearest <= square(distance) &&
        std::hypot(found.x - expected.x, found.y - expected.y, found.scale - expected.scale) <
            pixels &&
        std::abs(std::remainder(found.angle - expected.angle, 2 * kPi)) < radians) {
      ++repeated;
    }
  }
  return repeated / static_cast<double>(a.size());
}

TEST_P(Sift, FindsGaussianSpotsWhereTheyAre) {
  for (const Doubling doubling : {Doubling::kNever, Doubling::kAlways}) {
    for (int i = 0; i < 24; ++i) {
      // The first are centred between samples, where neighbours tie.
      const double cx = i < 4 ? 48 : 44 + 0.37 * i;
      const double cy = i < 4 ? 45.5 : 50 - 0.29 * i;
      const double sigma = 2 * std::pow(1.06, i);
      const Picture picture(96, 91, [&](double x, double y) {
        const double spot = std::exp(-(square(x - cx) + square(y - cy)) / (2 * square(sigma)));
        return i % 2 == 0 ? 20 + 220 * spot : 240 - 220 * spot;
      });
      const Found found = find(picture, {.max_features = 1, .doubling = doubling}, stream());
      ASSERT_EQ(found.size(), 1) << i;
      const Keypoint& keypoint = found.keypoints[0];
      EXPECT_LT(std::hypot(keypoint.x - cx, keypoint.y - cy), 0.02 * sigma) << i;
      // A scale names the lower of two levels, a sixth of an octave below their middle.
      const double scale = std::sqrt(square(sigma) - square(0.5)) / std::exp2(1.0 / 6);
      EXPECT_NEAR(keypoint.scale, scale, 0.04 * scale) << i;
    }
  }
}

TEST_P(Sift, SpotsBetweenFourSamplesLeanNoWay) {
  for (const Doubling doubling : {Doubling::kNever, Doubling::kAlways}) {
    for (const int side : {96, 97, 128}) {
      for (const double sigma : {2.2, 3.0, 4.5, 6.0, 9.0}) {
        const double centre = side / 2.0;
        const Picture picture(side, side, [&](double x, double y) {
          return 20 +
                 220 * std::exp(-(square(x - centre) + square(y - centre)) / (2 * square(sigma)));
        });
        const Found found = find(picture, {.max_features = 1, .doubling = doubling}, stream());
        ASSERT_EQ(found.size(), 1);
        EXPECT_NEAR(found.keypoints[0].x, centre, 0.005) << side << ' ' << sigma;
        EXPECT_NEAR(found.keypoints[0].y, centre, 0.005) << side << ' ' << sigma;
      }
    }
  }
}

TEST_P(Sift, DoublesWhereAMaskLeavesTooFewPixels) {
  const Uploaded image(textured(320, 200), stream());
  // 100 features need 51,200 pixels, which is 256 columns.
  for (const auto& [columns, expected] :
       {std::pair(40, Doubling::kAlways), {255, Doubling::kAlways}, {256, Doubling::kNever}}) {
    const Uploaded mask(
        Picture(330, 200,
                [end = columns](double x, double /*y*/) { return x < end || x > 320 ? 7 : 0; }),
        stream());
    const auto with = [&](Doubling doubling) {
      return Found(sift(image.view, {100, doubling, {mask.view.pixels, 320, 200, 330}}, stream()));
    };
    EXPECT_TRUE(with(Doubling::kAuto) == with(expected)) << columns;
    EXPECT_FALSE(with(Doubling::kAlways) == with(Doubling::kNever));
  }
}

TEST_P(Sift, AnglesAndBinsFollowTheGradient) {
  for (const double angle : {-2.5, -1.0, 0.0, 0.3, 2.0}) {
    const Picture picture(80, 80, [&](double x, double y) {
      return 110 + 2.5 * ((x - 40) * std::cos(angle) + (y - 40) * std::sin(angle)) +
             40 * std::exp(-(square(x - 40) + square(y - 40)) / 18);
    });
    const Found found = find(picture, {.max_features = 1}, stream());
    ASSERT_EQ(found.size(), 1);
    EXPECT_NEAR(found.keypoints[0].angle, angle, 0.05);
    const auto bin = [&](int row, int column, int i) {
      return found.row(0)[32 * row + 8 * column + i];
    };
    EXPECT_GT(bin(0, 0, 0), 4 * bin(0, 0, 4));
    // Above the bright spot the gradient leans toward +y, and bins count the other way round.
    EXPECT_GT(bin(1, 1, 7), 2 * bin(1, 1, 1));
    EXPECT_GT(bin(2, 1, 1), 2 * bin(2, 1, 7));
    // Beyond it the gradient points back.
    EXPECT_GT(bin(1, 2, 4), 2 * bin(1, 1, 4));
  }
}

TEST_P(Sift, DescriptorsHaveLength512) {
  const Found found = find(textured(200, 150), {}, stream());
  ASSERT_GT(found.size(), 200);
  const std::vector<std::uint8_t> zeros(kSiftDescriptorBytes);
  for (std::size_t i = 0; i < found.size(); ++i) {
    ASSERT_NEAR(std::sqrt(squared_distance(found.row(i), zeros.data())), 512, 2);
  }
}

TEST_P(Sift, QuarterTurnsMoveKeypointsExactly) {
  for (const Doubling doubling : {Doubling::kNever, Doubling::kAlways}) {
    const SiftOptions options{.max_features = 300, .doubling = doubling};
    Picture picture = textured(253, 190);
    for (int turn = 0; turn < 4; ++turn) {
      const Picture turned = picture.turned();
      const auto move = [&](Keypoint k) { return picture.turned(k); };
      EXPECT_GT(share_repeated(find(picture, options, stream()), find(turned, options, stream()),
                               move, 0.005, 0.005, 6),
                0.985);
      picture = turned;
    }
  }
}

TEST_P(Sift, MatchesAfterATurnAZoomAndALossOfContrast) {
  EXPECT_GT(
      share_repeated(find(textured(200, 200), {.max_features = 200}, stream()),
                     find(SecondView::picture(), {}, stream()), SecondView::move, 1, 0.15, 250),
      0.7);
}

TEST_P(Sift, ACapKeepsFeaturesInFaintRegionsToo) {
  const Picture picture(400, 300, [texture = Texture()](double x, double y) {
    return 128 + (x < 200 ? 1 : 0.5) * texture(x, y);
  });
  const Found all = find(picture, {.doubling = Doubling::kNever}, stream());
  const Found capped = find(picture, {.max_features = 500, .doubling = Doubling::kNever}, stream());
  ASSERT_GT(all.size(), 1000);
  ASSERT_EQ(capped.size(), 500);
  for (const Keypoint& k : capped.keypoints) ASSERT_EQ(std::ranges::count(all.keypoints, k), 1);
  const auto faint = std::ranges::count_if(capped.keypoints, [](Keypoint k) { return k.x > 200; });
  EXPECT_GT(faint, 40);
  EXPECT_LT(faint, 250);
}

TEST_P(Sift, DevicesAgree) {
  if (!stream().is_cuda()) GTEST_SKIP() << "compares a GPU with the CPU";
  const Picture picture = textured(401, 300);
  for (const int most : {500, 8192}) {
    EXPECT_GT(share_repeated(find(picture, {most}, Stream()), find(picture, {most}, stream()),
                             std::identity(), 0.005, 0.005, 6),
              0.985);
  }
}

TEST(Grades, RiseWithTheLogarithm) {
  int last = 0;
  for (int i = 0; i < 16000; ++i) {
    const int grade = grade_of(std::exp2(static_cast<float>(i) / 1000 - 7));
    ASSERT_NEAR(grade, i / 1000.0 * kGradesPerDoubling, 0.01 * kGradesPerDoubling);
    ASSERT_GE(grade, last);
    last = grade;
  }
  for (const float least : {0.0F, 1e-9F, 0.007F}) EXPECT_EQ(grade_of(least), 1);
  EXPECT_EQ(grade_of(1e30F), kGradeCount - 1);
}

using KeepBest = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(KeepBest);

TEST_P(KeepBest, AgreesWithAStableSort) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (const auto& [size, wanted, kinds] :
       {std::tuple(1U, 1U, 1U), {5000U, 700U, 3U}, {5000U, 5000U, 3U}, {70000U, 9000U, 8192U}}) {
    std::vector<Grade> grades(size);
    std::vector<std::uint32_t> histogram(kGradeCount);
    std::vector<std::uint32_t> expected;
    for (std::uint32_t i = 0; i < size; ++i) {
      grades[i] = random() % kinds;
      if (grades[i] == 0) continue;
      ++histogram[grades[i]];
      expected.push_back(i);
    }
    std::ranges::stable_sort(expected, std::greater(), [&](std::uint32_t i) { return grades[i]; });
    expected.resize(min<std::size_t>(expected.size(), wanted));
    std::ranges::sort(expected);

    auto slots = to_device(grades, stream());
    auto counts = to_device(histogram, stream());
    Buffer<std::uint32_t> kept(wanted, stream());
    Buffer<std::uint32_t> count(1, stream());
    keep_best({slots, counts.data()}, kept, count.data(), stream());
    kept.truncate(to_host(count)[0]);
    EXPECT_EQ(to_host(kept), expected);
  }
}

}  // namespace
}  // namespace tiepoint
