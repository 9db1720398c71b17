#include "image/ladder.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <utility>

#include "compute/for_each.h"
#include "image/ladder_kernel.h"

namespace tiepoint {
namespace {

constexpr double kImageBlur = 0.5;
constexpr int kPerOctave = LadderView::kLevelsPerOctave;
constexpr int kCacheLine = 64;

double step_of(int level) { return std::exp2(static_cast<double>(level) / kPerOctave); }

/// A bell of the form (1 - x²)^n, which unlike a Gaussian ends with the taps.
Shrink::Taps bell(double centre, double variance) {
  constexpr double kRadius = Shrink::kTaps / 2.0;
  const double power = (square(kRadius) / variance - 3) / 2;
  std::array<double, Shrink::kTaps> sums{};
  for (int t = 0; t < Shrink::kTaps; ++t) {
    sums.at(t) = std::pow(1 - square((t - centre) / kRadius), power);
  }
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  // Rounding the running sums keeps both the total and the centre.
  Shrink::Taps taps{};
  long before = 0;
  for (int t = 0; t < Shrink::kTaps; ++t) {
    const long through = std::lround(std::ldexp(sums.at(t) / sums.back(), Shrink::kTapBits));
    taps.of[t] = static_cast<std::uint8_t>(through - std::exchange(before, through));
  }
  return taps;
}

/// Filter i makes the level that is i above a source with this much blur.
using Filters = std::array<Shrink::Filter, kPerOctave + 1>;

Filters design_filters(double source_blur) {
  Filters filters{};
  for (int i = source_blur < LadderView::kBlur ? 0 : 1; i <= kPerOctave; ++i) {
    Shrink::Filter& filter = filters.at(i);
    filter.ratio = std::llround(std::ldexp(step_of(i), Shrink::kRatioBits));
    for (int phase = 0; phase < Shrink::kPhases; ++phase) {
      filter.phases[phase] =
          bell(Shrink::kTaps / 2.0 - 1 + static_cast<double>(phase) / Shrink::kPhases,
               square(LadderView::kBlur * step_of(i)) - square(source_blur));
    }
  }
  return filters;
}

/// All but the pixels.
LadderView lay_out(int width, int height, int last_side) {
  LadderView view;
  for (Level& level : view.levels) {
    level.step = step_of(view.size++);
    level.image.width = static_cast<int>(std::ceil(width / level.step));
    level.image.height = static_cast<int>(std::ceil(height / level.step));
    // An odd number of cache lines, so that a column spreads over the whole cache.
    level.image.stride = (divide_up(level.image.width, kCacheLine) | 1) * kCacheLine;
    if (max(level.image.width, level.image.height) <= last_side) break;
  }
  return view;
}

}  // namespace

Ladder::Ladder(GreyView image, int last_side, const Stream& stream)
    : view_(lay_out(image.width, image.height, last_side)) {
  static_assert(kCacheLine % Shrink::kTileWidth == 0);
  static const Filters from_image = design_filters(kImageBlur);
  static const Filters from_level = design_filters(LadderView::kBlur);

  std::size_t bytes = kCacheLine;
  for (const Level& level : std::span(view_.levels, view_.size)) {
    bytes += level.image.stride * level.image.height;
  }
  pixels_ = Buffer<std::uint8_t>(bytes, stream);

  // One launch makes an octave, from the last level of the one before.
  std::uint8_t* next = pixels_.data();
  for (int base = 0, level = 0; level < view_.size; base += kPerOctave) {
    Shrink kernel{base == 0 ? image : view_.levels[base].image, {}};
    int tiles = 0;
    for (int i = 0; level <= base + kPerOctave && level < view_.size; ++i, ++level) {
      GreyView& target = view_.levels[level].image;
      tiles += divide_up(target.width, Shrink::kTileWidth) *
               divide_up(target.height, Shrink::kTileHeight);
      kernel.targets[i] = {{next, target.width, target.height, target.stride},
                           tiles,
                           (base == 0 ? from_image : from_level).at(level - base)};
      target.pixels = next;
      next += target.stride * target.height;
    }
    for_each(tiles, kernel, stream);
  }
}

}  // namespace tiepoint
