// A separable filter that changes the resolution by a fixed ratio.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/grid_loop.h"
#include "image/resample.h"
#include "tiepoint/scalar.h"

namespace tiepoint {

/// Each group makes one tile of the target, which has `Up` pixels for every `Down` of the source.
template <class Pixel, int Up, int Down, int Taps>
struct Resample {
  static constexpr int kGroupSize = 320;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 16;
  static constexpr int kTileWidth = 64 * Up / Down;
  static constexpr int kTileHeight = 32 * Up / Down;
  static constexpr int kSourceWidth = 80;
  static constexpr int kSourceHeight = 32 + Taps - Down;
  static_assert(64 + Taps - Down <= kSourceWidth);

  /// Along one axis, target pixel `Up * i + phase` is the sum over t of `taps[phase][t]` times
  /// source pixel `origin + Down * i + t`.
  struct Filter {
    int origin;
    float taps[Up][Taps];
  };

  struct Shared {
    float source[kSourceHeight][kSourceWidth];
    float columns[kTileHeight][kSourceWidth];  ///< Filtered down the columns.
  };

  ImageView<const Pixel> source;
  ImageView<FineGrey> target;
  Filter across{};
  Filter down{};
  int tile_columns = 0;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t tile) const {
    Shared& shared = group.shared();
    const int left = static_cast<int>(tile) % tile_columns * kTileWidth;
    const int top = static_cast<int>(tile) / tile_columns * kTileHeight;
    load(group, across.origin + left / Up * Down, down.origin + top / Up * Down);
    group.sync();

    // A GPU thread makes several rows, and keeps the pixels that they share in registers.
    constexpr int kRun = Group::kSize > 1 ? 4 : 1;
    for_each_cell<kSourceWidth, kTileHeight / Up / kRun>(group, [&](int x, int run) {
      float sums[kRun * Up];
      TIEPOINT_UNROLL
      for (int i = 0; i < kRun * Up; ++i) {
        sums[i] = weigh(down.taps[i % Up],
                        [&](int t) { return shared.source[(run * kRun + i / Up) * Down + t][x]; });
      }
      TIEPOINT_UNROLL
      for (int i = 0; i < kRun * Up; ++i) shared.columns[run * kRun * Up + i][x] = sums[i];
    });
    group.sync();

    const ImageView<FineGrey> out{&target(left, top), target.width - left, target.height - top,
                                  target.stride};
    const auto filter_rows = [&](auto is_inside) {
      for_each_cell<kTileWidth / Up, kTileHeight>(group, [&](int i, int y) {
        TIEPOINT_UNROLL
        for (int phase = 0; phase < Up; ++phase) {
          const float sum =
              weigh(across.taps[phase], [&](int t) { return shared.columns[y][i * Down + t]; });
          const int x = i * Up + phase;
          if (is_inside(x, y)) out(x, y) = quantise(sum);
        }
      });
    };
    if (kTileWidth <= out.width && kTileHeight <= out.height) {
      filter_rows([](int /*x*/, int /*y*/) { return true; });
    } else {
      filter_rows([&](int x, int y) { return x < out.width && y < out.height; });
    }
  }

 private:
  template <class Group>
  TIEPOINT_INLINE void load(Group& group, int left, int top) const {
    const auto load_with = [&](auto pixel_at) {
      for_each_cell<kSourceWidth, kSourceHeight>(
          group, [&](int x, int y) { group.shared().source[y][x] = to_float(*pixel_at(x, y)); });
    };
    if (left >= 0 && left + kSourceWidth <= source.width && top >= 0 &&
        top + kSourceHeight <= source.height) {
      load_with([corner = &source(left, top), stride = source.stride](int x, int y) {
        return corner + x + y * stride;
      });
    } else {
      load_with([&](int x, int y) {
        return &source(min(max(left + x, 0), source.width - 1),
                       min(max(top + y, 0), source.height - 1));
      });
    }
  }

  template <class PixelAt>
  TIEPOINT_INLINE static float weigh(const float (&taps)[Taps], PixelAt pixel_at) {
    float sum = taps[0] * pixel_at(0);
    TIEPOINT_UNROLL
    for (int t = 1; t < Taps; ++t) sum += taps[t] * pixel_at(t);
    return sum;
  }

  TIEPOINT_INLINE static FineGrey quantise(float value) {
    constexpr float kGain = sizeof(Pixel) == 1 ? kFineGreyScale : 1;
    return static_cast<FineGrey>(min(max(round_positive(value * kGain), 0), 0xffff));
  }
};

using Blur = Resample<std::uint8_t, 1, 1, 9>;
using BlurAndDouble = Resample<std::uint8_t, 2, 1, 8>;
using BlurAndHalve = Resample<FineGrey, 1, 2, 16>;

}  // namespace tiepoint
