#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "image/gaussian.h"
#include "image/pyramid.h"
#include "image/resample.h"
#include "testing/support.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

using Resampling = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Resampling);

TEST(GaussianTaps, HaveTheMomentsAskedFor) {
  for (const double centre : {3.5, 4.0}) {
    std::vector<float> taps(9);
    gaussian_taps(centre, 1.3, taps);
    const auto moment = [&](int power) {
      double sum = 0;
      for (int i = 0; i < 9; ++i) sum += taps[i] * std::pow(i - centre, power);
      return sum;
    };
    EXPECT_NEAR(moment(0), 1, 1e-6);
    EXPECT_NEAR(moment(1), 0, 1e-6);
    EXPECT_NEAR(moment(2), square(1.3), 1e-3);
  }
}

/// The whole two-dimensional Gaussian about (x, y), in pixel indices, with repeated edges.
double plain_blur(GreyView image, double x, double y, double sigma) {
  double sum = 0;
  double weights = 0;
  for (int row = static_cast<int>(y) - 8; row <= static_cast<int>(y) + 8; ++row) {
    for (int column = static_cast<int>(x) - 8; column <= static_cast<int>(x) + 8; ++column) {
      const double weight = std::exp(-(square(column - x) + square(row - y)) / (2 * square(sigma)));
      weights += weight;
      sum += weight *
             image(std::clamp(column, 0, image.width - 1), std::clamp(row, 0, image.height - 1));
    }
  }
  return sum / weights;
}

TEST_P(Resampling, BlurAgreesWithThePlainSum) {
  constexpr float kSigma = 1.1F;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const auto& [width, height] : {std::pair(1, 1), {2, 7}, {64, 32}, {231, 70}}) {
    const int stride = width + 3;
    std::vector<std::uint8_t> pixels(static_cast<std::size_t>(stride) * height);
    std::ranges::generate(pixels, [&] { return random() % 256; });
    const auto source = to_device(pixels, stream());
    // Three pixels wider, and so half a pixel out of step; four higher, and so in step.
    ImageView<FineGrey> target{nullptr, width + 3, height + 4, width + 3};
    Buffer<FineGrey> output(target.stride * target.height, stream());
    target.pixels = output.data();
    blur({source.data(), width, height, stride}, target, kSigma, stream());

    auto found = to_host(output);
    target.pixels = found.data();
    for (int y = 0; y < target.height; ++y) {
      for (int x = 0; x < target.width; ++x) {
        ASSERT_NEAR(target(x, y) / kFineGreyScale,
                    plain_blur({pixels.data(), width, height, stride}, x - 1.5, y - 2, kSigma), 0.2)
            << x << ", " << y << " of " << width << " x " << height;
      }
    }
  }
}

// A Gaussian multiplies a wave by a known factor, and does not move it.
TEST_P(Resampling, EachOctaveHasTheBlurAndPlaceItStates) {
  constexpr int kWidth = 301;
  constexpr int kHeight = 260;
  constexpr double kFrequencyX = 0.13;
  constexpr double kFrequencyY = 0.09;
  const auto wave = [&](double x, double y, double blur) {
    const double variance = square(blur) - square(0.5);
    return 128 + 120 * std::exp(-variance * (square(kFrequencyX) + square(kFrequencyY)) / 2) *
                     std::sin(kFrequencyX * x + kFrequencyY * y);
  };
  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) pixels.push_back(std::lround(wave(x + 0.5, y + 0.5, 0.5)));
  }
  const auto source = to_device(pixels, stream());

  for (const bool doubled : {false, true}) {
    const Pyramid pyramid(
        {source.data(), kWidth, kHeight, kWidth},
        {.doubled = doubled, .blur = 1.3F, .least_side = 30, .tile = 10, .margin = 3}, stream());
    ASSERT_EQ(pyramid.view().size, doubled ? 5 : 4);
    for (Octave octave : std::span(pyramid.view().octaves, pyramid.view().size)) {
      auto& image = octave.image;
      EXPECT_EQ(image.width % 10, 6);
      const auto host = to_host(std::span(image.pixels, image.stride * image.height), stream());
      image.pixels = host.data();
      for (int row = image.height / 3; row < 2 * image.height / 3; ++row) {
        for (int column = image.width / 3; column < 2 * image.width / 3; ++column) {
          const double step = octave.step;
          ASSERT_NEAR(image(column, row) / kFineGreyScale,
                      wave(octave.left + column * step, octave.top + row * step, 1.3 * step), 0.5)
              << "step " << step;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint
