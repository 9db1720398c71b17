#include "image/ladder.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using Ladders = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Ladders);

constexpr int kWidth = 211;
constexpr int kHeight = 150;

std::vector<std::uint8_t> pixels_of(const GreyView& level, const Stream& stream) {
  return to_host(std::span(level.pixels, level.stride * level.height), stream);
}

TEST_P(Ladders, AWaveKeepsItsPhaseAndFadesAsTheBlurSays) {
  const auto wave = [](double x, double y) { return 120 * std::sin(0.12 * x - 0.09 * y); };
  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) pixels.push_back(std::lround(128 + wave(x + 0.5, y + 0.5)));
  }
  const Ladder ladder({to_device(pixels, stream()).data(), kWidth, kHeight, kWidth}, 40, stream());
  const LadderView& view = ladder.view();
  ASSERT_EQ(view.size, 6);
  for (int i = 0; i < view.size; ++i) {
    const auto& [level, step] = view.levels[i];
    const auto found = pixels_of(level, stream());
    const double gain = std::exp(-square(0.15) * (square(LadderView::kBlur * step) - 0.25) / 2);
    for (int y = 4; y < level.height - 4; ++y) {
      for (int x = 4; x < level.width - 4; ++x) {
        ASSERT_NEAR(found[y * level.stride + x],
                    128 + gain * wave(view.x_in(0, i, x + 0.5), view.y_in(0, i, y + 0.5)), 2.5)
            << i;
      }
    }
  }
}

TEST_P(Ladders, TurnExactlyWithTheImage) {
  Random random(1);
  std::vector<std::uint8_t> pixels(kWidth * kHeight);
  std::vector<std::uint8_t> turned(pixels.size());
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      pixels[y * kWidth + x] = turned[x * kHeight + kHeight - 1 - y] = random.below(256);
    }
  }
  const Ladder a({to_device(pixels, stream()).data(), kWidth, kHeight, kWidth}, 8, stream());
  const Ladder b({to_device(turned, stream()).data(), kHeight, kWidth, kHeight}, 8, stream());
  for (int i = 0; i < a.view().size; ++i) {
    const GreyView level = a.view().levels[i].image;
    const GreyView other = b.view().levels[i].image;
    const auto before = pixels_of(level, stream());
    const auto after = pixels_of(other, stream());
    for (int y = 0; y < level.height; ++y) {
      for (int x = 0; x < level.width; ++x) {
        ASSERT_EQ(before[y * level.stride + x], after[x * other.stride + level.height - 1 - y])
            << i;
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint
