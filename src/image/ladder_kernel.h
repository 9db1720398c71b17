// A separable filter in integers that shrinks an image by several ratios from 1 to 2.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compute/chain.h"
#include "image/ladder.h"
#include "image/region.h"
#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {

/// Each group makes one tile of one target. Nothing is rounded between the two passes, so their
/// order does not matter.
struct Shrink {
  static constexpr int kGroupSize = 256;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 16;
  static constexpr int kTileWidth = 64;
  static constexpr int kTileHeight = 32;
  static constexpr int kTaps = 8;
  static constexpr int kTapBits = 7;  ///< Taps add up to 2 to this power.
  static constexpr int kPhaseBits = 5;
  static constexpr int kPhases = 1 << kPhaseBits;
  static constexpr int kHalf = 1 << (2 * kTapBits - 1);
  static constexpr int kRatioBits = 30;
  static constexpr int kSourceWidth = 160;
  static constexpr int kSourceHeight = 2 * kTileHeight + kTaps;

  struct alignas(kTaps) Taps {
    std::uint8_t of[kTaps];
  };
  struct Filter {
    std::int64_t ratio;    ///< Source pixels to a target pixel, in fixed point.
    Taps phases[kPhases];  ///< Centred `phase / kPhases` after tap 3.
  };
  struct Target {
    ImageView<std::uint8_t> image;  ///< Its stride has room for whole tiles.
    int end_tile;
    Filter filter;
  };

  /// What each pixel along one side of a tile is made of.
  template <int Count>
  struct Recipes {
    Taps taps[Count];
    int firsts[Count];
  };
  struct Shared {
    alignas(32) std::uint8_t source[kSourceHeight][kSourceWidth];
    alignas(32) std::int16_t columns[kTileHeight][kSourceWidth];  ///< Filtered down the columns.
    Recipes<kTileWidth> across;
    Recipes<kTileHeight> down;
  };

  GreyView source;
  Target targets[LadderView::kLevelsPerOctave + 1];

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    int index = 0;
    while (static_cast<int>(item) >= targets[index].end_tile) ++index;
    const int tile = static_cast<int>(item) - (index > 0 ? targets[index - 1].end_tile : 0);
    const ImageView<std::uint8_t> image = targets[index].image;
    const Filter& filter = targets[index].filter;
    const int left = tile % divide_up(image.width, kTileWidth) * kTileWidth;
    const int top = tile / divide_up(image.width, kTileWidth) * kTileHeight;
    const int rows = min(image.height - top, int{kTileHeight});

    const Axis across{filter.ratio, source.width, image.width, left};
    const Axis down{filter.ratio, source.height, image.height, top};
    Region region{chunk_start(across.first_tap(0)), down.first_tap(0), 0, 0};
    region.width = round_up(across.first_tap(kTileWidth - 1) + kTaps - region.left,
                            Group::kSize > 1 ? kChunkPixels : 2 * kChunkPixels);
    region.height = down.first_tap(rows - 1) + kTaps - region.top;

    Shared& shared = group.shared();
    list_recipes(group, filter, across, region.left, shared.across);
    list_recipes(group, filter, down, region.top, shared.down);
    follow_closely();  // Nothing so far touches global memory.
    copy_region(group, source, region, shared.source);
    group.sync();
    const ImageView<std::uint8_t> out{&image(left, top), kTileWidth, rows, image.stride};
#if defined(__x86_64__) && !defined(__CUDACC__)
    if (use_avx2()) {
      filter_avx2(shared, region.width, out);
      return;
    }
#endif
    filter_columns(group, region.width, rows);
    group.sync();
    filter_rows(group, out);
  }

  /// Both passes, for source rows of `width`.
  static void filter_avx2(Shared& shared, int width, ImageView<std::uint8_t> out);

 private:
  struct Axis {
    std::int64_t ratio;
    int source_size, target_size, start;

    /// Where the tile's pixel `i` lies in the source, in phases. It is rounded from the centre on.
    [[nodiscard]] TIEPOINT_INLINE int position(int i) const {
      constexpr int kShift = kRatioBits + 1 - kPhaseBits;
      const int halves = 2 * (start + i) + 1 - target_size;
      const auto away = static_cast<int>((abs(halves) * ratio + (1 << (kShift - 1))) >> kShift);
      return (source_size - 1) * (kPhases / 2) + (halves < 0 ? -away : away);
    }
    [[nodiscard]] TIEPOINT_INLINE int first_tap(int i) const {
      return (position(i) >> kPhaseBits) - (kTaps / 2 - 1);
    }
  };

  template <class Group, int Count>
  TIEPOINT_INLINE static void list_recipes(const Group& group, const Filter& filter,
                                           const Axis& axis, int origin, Recipes<Count>& recipes) {
    group.for_each(Count, [&](int i) {
      recipes.firsts[i] = axis.first_tap(i) - origin;
      recipes.taps[i] = filter.phases[axis.position(i) & (kPhases - 1)];
    });
  }

  template <class Group>
  TIEPOINT_INLINE static void filter_columns(Group& group, int width, int rows) {
    Shared& shared = group.shared();
    if constexpr (Group::kSize > 1) {
      // Four pixels at a time, as two pairs of sums in the halves of a word.
      constexpr int kThreadsInRow = Group::kSize / kTileHeight;
      const int y = group.rank() / kThreadsInRow;
      if (y >= rows) return;
      const Taps taps = shared.down.taps[y];
      const auto* first =
          reinterpret_cast<const std::uint32_t*>(shared.source[shared.down.firsts[y]]);
      auto* sums = reinterpret_cast<std::uint64_t*>(shared.columns[y]);
      for (int x = group.rank() % kThreadsInRow; x < width / 4; x += kThreadsInRow) {
        std::uint32_t all = 0;
        std::uint32_t odd = 0;
        for (int t = 0; t < kTaps; ++t) {
          const std::uint32_t word = first[t * kSourceWidth / 4 + x];
          all += taps.of[t] * word;
          odd += taps.of[t] * (word >> 8U & 0xff00ffU);
        }
        const std::uint32_t even = all - (odd << 8U);
        sums[x] = std::uint64_t{even >> 16U | (odd & 0xffff0000U)} << 32U |
                  ((even & 0xffffU) | odd << 16U);
      }
    } else {
      for (int y = 0; y < rows; ++y) {
        const Taps taps = shared.down.taps[y];
        const auto* first = shared.source + shared.down.firsts[y];
        for (int x = 0; x < width; ++x) {
          std::int16_t sum = 0;
          for (int t = 0; t < kTaps; ++t) sum += taps.of[t] * first[t][x];
          shared.columns[y][x] = sum;
        }
      }
    }
  }

  template <class Group>
  TIEPOINT_INLINE static void filter_rows(Group& group, const ImageView<std::uint8_t>& out) {
    const Shared& shared = group.shared();
#ifdef __CUDA_ARCH__
    // Two products at a time. A thread that starts at an odd column moves its taps up by one.
    constexpr int kRowsAtOnce = Group::kSize / kTileWidth;
    const int x = group.rank() % kTileWidth;
    const int first = shared.across.firsts[x];
    const auto taps = *reinterpret_cast<const uint2*>(&shared.across.taps[x]);
    const unsigned shift = first % 2 * 8;
    const unsigned moved[] = {taps.x << shift, __funnelshift_l(taps.x, taps.y, shift),
                              __funnelshift_l(taps.y, 0, shift)};
    std::uint8_t* pixel = &out(x, group.rank() / kTileWidth);
#pragma unroll
    for (int run = 0; run < kTileHeight; run += kRowsAtOnce, pixel += kRowsAtOnce * out.stride) {
      const int y = run + group.rank() / kTileWidth;
      if (y >= out.height) break;
      const auto* pairs = reinterpret_cast<const unsigned*>(shared.columns[y]) + first / 2;
      unsigned sum = kHalf;
      for (int i = 0; i <= kTaps / 2; ++i) {
        sum = i % 2 == 0 ? __dp2a_lo(pairs[i], moved[i / 2], sum)
                         : __dp2a_hi(pairs[i], moved[i / 2], sum);
      }
      *pixel = static_cast<std::uint8_t>(sum >> (2 * kTapBits));
    }
#else
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < kTileWidth; ++x) {
        const std::int16_t* first = shared.columns[y] + shared.across.firsts[x];
        int sum = kHalf;
        for (int t = 0; t < kTaps; ++t) sum += shared.across.taps[x].of[t] * first[t];
        out(x, y) = static_cast<std::uint8_t>(sum >> (2 * kTapBits));
      }
    }
#endif
  }
};

}  // namespace tiepoint
