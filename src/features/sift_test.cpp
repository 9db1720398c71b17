#include "tiepoint/sift.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

#include "features/keep_best.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

using Sift = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Sift);

using Doubling = SiftOptions::Doubling;
constexpr double kPi = std::numbers::pi;

struct Picture {
  int width, height;
  std::vector<std::uint8_t> pixels;

  /// `shade` is called with the centre of each pixel.
  template <class Shade>
  Picture(int columns, int rows, Shade shade) : width(columns), height(rows) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        pixels.push_back(std::lround(std::clamp<double>(shade(x + 0.5, y + 0.5), 0, 255)));
      }
    }
  }

  [[nodiscard]] std::uint8_t at(double x, double y) const {
    return pixels[static_cast<std::size_t>(y) * width + static_cast<std::size_t>(x)];
  }
};

/// An endless pattern of waves from 7 to 70 pixels long, within about 100 of zero.
class Texture {
 public:
  Texture() {
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
    std::uniform_real_distribution<double> unit;
    for (Wave& wave : waves_) {
      const double frequency = 0.9 * std::pow(0.1, unit(random));
      const double angle = 2 * kPi * unit(random);
      wave = {frequency * std::cos(angle), frequency * std::sin(angle), 2 * kPi * unit(random)};
    }
  }

  double operator()(double x, double y) const {
    float sum = 0;
    for (const Wave& wave : waves_) {
      sum += std::sin(static_cast<float>(wave.x * x + wave.y * y + wave.phase));
    }
    return 7 * sum;
  }

 private:
  struct Wave {
    double x, y, phase;
  };
  Wave waves_[40]{};
};

Picture textured(int width, int height) {
  return {width, height, [texture = Texture()](double x, double y) { return 128 + texture(x, y); }};
}

struct Found {
  std::vector<Keypoint> keypoints;
  std::vector<std::uint8_t> descriptors;

  explicit Found(const Features& features)
      : keypoints(to_host(features.keypoints)), descriptors(to_host(features.descriptors)) {}
  [[nodiscard]] std::size_t size() const { return keypoints.size(); }
  [[nodiscard]] const std::uint8_t* row(std::size_t i) const {
    return &descriptors[i * kSiftDescriptorBytes];
  }
  friend bool operator==(const Found&, const Found&) = default;
};

Found find(const Picture& picture, const SiftOptions& options, const Stream& stream) {
  const auto pixels = to_device(picture.pixels, stream);
  return Found(
      sift({pixels.data(), picture.width, picture.height, picture.width}, options, stream));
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
      const auto height = static_cast<float>(picture.height);
      const Picture turned(picture.height, picture.width,
                           [&](double x, double y) { return picture.at(y, height - x); });
      const auto move = [&](Keypoint k) {
        return Keypoint{height - k.y, k.x, k.scale, k.angle + static_cast<float>(kPi / 2)};
      };
      EXPECT_GT(share_repeated(find(picture, options, stream()), find(turned, options, stream()),
                               move, 0.005, 0.005, 6),
                0.985);
      picture = turned;
    }
  }
}

TEST_P(Sift, MatchesAfterATurnAZoomAndALossOfContrast) {
  constexpr float kAngle = 0.6F;
  constexpr float kZoom = 1.4F;
  const Picture moved(420, 420, [texture = Texture()](double x, double y) {
    const double u = (x - 210) / kZoom;
    const double v = (y - 210) / kZoom;
    return 60 + 0.3 * texture(100 + u * std::cos(kAngle) + v * std::sin(kAngle),
                              100 - u * std::sin(kAngle) + v * std::cos(kAngle));
  });
  const auto move = [&](Keypoint k) {
    const float u = kZoom * (k.x - 100);
    const float v = kZoom * (k.y - 100);
    return Keypoint{210 + u * std::cos(kAngle) - v * std::sin(kAngle),
                    210 + u * std::sin(kAngle) + v * std::cos(kAngle), kZoom * k.scale,
                    k.angle + kAngle};
  };
  EXPECT_GT(share_repeated(find(textured(200, 200), {.max_features = 200}, stream()),
                           find(moved, {}, stream()), move, 1, 0.15, 250),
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

TEST_P(Sift, AMaskGivesTheWholeBudgetToTheRest) {
  const Picture mask(300, 200, [](double x, double y) { return x > y ? 255 : 0; });
  const auto mask_pixels = to_device(mask.pixels, stream());
  const Found found =
      find(textured(300, 200), {.max_features = 300, .mask = {mask_pixels.data(), 300, 200, 300}},
           stream());
  EXPECT_EQ(found.size(), 300);
  for (const Keypoint& k : found.keypoints) ASSERT_NE(mask.at(k.x, k.y), 0);
}

TEST_P(Sift, TakesAnySizeAndFindsNothingInABlankImage) {
  for (const auto& [width, height] :
       {std::pair(1, 1), {1, 500}, {700, 2}, {8, 8}, {9, 1000}, {31, 30}, {129, 61}}) {
    const Picture blank(width, height, [](double /*x*/, double /*y*/) { return 255; });
    EXPECT_EQ(find(blank, {}, stream()).size(), 0);
    for (const Keypoint& k : find(textured(width, height), {}, stream()).keypoints) {
      EXPECT_TRUE(k.x > 0 && k.x < static_cast<float>(width));
      EXPECT_TRUE(k.y > 0 && k.y < static_cast<float>(height));
    }
  }
  EXPECT_EQ(find(textured(64, 64), {.max_features = 0}, stream()).size(), 0);
}

TEST_P(Sift, GivesTheSameBitsAtAnyThreadCountAndStride) {
  const Picture picture = textured(330, 240);
  // More equal spots than a tile or the budget has room for.
  const Picture lattice(330, 240, [](double x, double y) {
    return 128 + 100 * std::sin(x * kPi / 5.5) * std::sin(y * kPi / 5.5);
  });
  const SiftOptions options{.max_features = 500};
  for (const Picture* each : {&picture, &lattice}) {
    const Found expected = find(*each, options, stream());
    EXPECT_EQ(expected.size(), 500);
    with_threads(1, [&] { EXPECT_TRUE(find(*each, options, stream()) == expected); });
    parallel_for(4, [&](std::size_t /*i*/) {
      EXPECT_TRUE(find(*each, options, Stream(stream().device())) == expected);
    });
  }
  const auto wider = to_device(textured(341, 240).pixels, stream());
  EXPECT_TRUE(Found(sift({wider.data(), 330, 240, 341}, options, stream())) ==
              find(picture, options, stream()));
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

TEST(SiftInput, IsChecked) {
  const std::uint8_t pixels[4] = {};
  EXPECT_THROW(sift({}), InputError);
  EXPECT_THROW(sift({pixels, 2, 2, 1}), InputError);
  EXPECT_THROW(sift({pixels, 20000, 20000, 20000}), InputError);
  EXPECT_THROW(sift({pixels, 10, 2000000, 10}), InputError);
  EXPECT_THROW(sift({pixels, 2, 2, 2}, {.max_features = -1}), InputError);
  EXPECT_THROW(sift({pixels, 2, 2, 2}, {.mask = {pixels, 1, 2, 2}}), InputError);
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
