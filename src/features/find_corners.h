// LATCH's detector: FAST corners (Rosten and Drummond) in all levels of a ladder at once.
//
// FAST's own score is too coarse to rank corners or to place them between pixels. So a corner is
// kept where the determinant of the Hessian has a peak, which gives its position and its strength.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "features/tile_slots.h"
#include "image/grid_loop.h"
#include "image/ladder.h"
#include "image/region.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {

/// The blur at which corners are ranked, in pixels of their level.
inline constexpr double kCornerScale = 1.5;

/// No corner is found nearer than this to the edge of its level.
inline constexpr int kCornerBorder = 15;

/// A group searches one tile. Tiles are numbered from the coarsest level on, row by row.
struct FindCorners {
  static constexpr int kGroupSize = 256;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 8;
  static constexpr int kWidth = 64;  ///< Of what a group searches.
  static constexpr int kHeight = 32;
  static constexpr int kIndent = 8;  ///< Columns that it holds on either side of that,
  static constexpr int kHalo = 4;    ///< and rows.
  static constexpr int kStride = kWidth + 2 * kIndent;
  static constexpr int kMostPeaks = kWidth * kHeight / 4;  ///< No two are neighbours.
  using Slots = TileSlots<96>;                             ///< More than pure noise fills.

  // Each step is one loop over all rows, which run into each other. That spoils only the outermost
  // columns. An array has a spare row at either end if the next step reads beyond it.
  struct Blurred {
    std::uint16_t columns[(kHeight + 6) * kStride];
    std::int16_t smooth[(kHeight + 6) * kStride];  ///< In 64ths of a grey level.
  };
  struct Lists {
    alignas(8) std::uint8_t is_peak[kHeight][kWidth];
    TileBlobs<kMostPeaks> corners;
    std::uint16_t peaks[kMostPeaks];
  };
  struct alignas(32) Shared {
    std::uint8_t source[kHeight + 2 * kHalo][kStride];
    int responses[(kHeight + 2) * kStride];
    union {
      Blurred blurred;
      Lists lists;
    };
    int peak_count;
    int corner_count;
  };

  LadderView ladder;
  int first_tiles[LadderView::kMostLevels];
  GreyView mask;
  Slots slots;

  TIEPOINT_INLINE static int tile_columns(const GreyView& level) {
    return level.width > 2 * kCornerBorder
               ? divide_up(level.width - kCornerBorder - kIndent, kWidth)
               : 0;
  }
  TIEPOINT_INLINE static int tile_rows(const GreyView& level) {
    return divide_up(max(level.height - 2 * kCornerBorder, 0), kHeight);
  }

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    Shared& shared = group.shared();
    int level = 0;
    while (static_cast<int>(item) < first_tiles[level]) ++level;
    const GreyView image = ladder.levels[level].image;
    const int index = static_cast<int>(item) - first_tiles[level];
    const Tile tile{level, kIndent + index % tile_columns(image) * kWidth,
                    kCornerBorder + index / tile_columns(image) * kHeight};

    if (group.rank() == 0) shared.peak_count = shared.corner_count = 0;
    copy_region(group, image, {tile.left - kIndent, tile.top - kHalo, kStride, kHeight + 2 * kHalo},
                shared.source);
    group.sync();
    respond(group);
    const float least_response = square(kLeastStrength * kRootsPerStrength) / steadiness(level);
    list_peaks(group, static_cast<int>(least_response), kCornerBorder - tile.left,
               image.width - kCornerBorder - tile.left,
               min(image.height - kCornerBorder - tile.top, int{kHeight}));
    group.sync();
    group.for_each(shared.peak_count, [&](int i) { examine(shared.lists.peaks[i], tile, shared); });
    group.sync();
    slots.fill(group, item, shared.lists.corners, shared.corner_count);
  }

 private:
  static constexpr int kLeastContrast = 4;  ///< Grey levels between a corner and its arc.
  static constexpr float kLeastStrength = 1.25F;
  static constexpr float kRootsPerStrength = 128;  ///< Makes strength about the contrast.
  static constexpr int kArc = 9;

  struct Tile {
    int level;
    int left, top;
  };

  /// Fine corners are more often lost in other views, and so need a higher response.
  [[nodiscard]] TIEPOINT_INLINE float steadiness(int level) const {
    return min(static_cast<float>(ladder.levels[level].step), 2.0F);
  }

  /// With binomial taps, which add up to 16. Two passes just fit 16 bits.
  template <int Step, class T>
  TIEPOINT_INLINE static std::uint16_t weigh(const T* middle) {
    return middle[-2 * Step] + middle[2 * Step] + 4 * (middle[-Step] + middle[Step]) + 6 * *middle;
  }

  /// Ends with a sync.
  template <class Group>
  TIEPOINT_INLINE static void respond(Group& group) {
    Shared& shared = group.shared();
    const std::uint8_t* source = &shared.source[0][0] + 2 * kStride;
    std::uint16_t* columns = shared.blurred.columns + kStride;
    std::int16_t* smooth = shared.blurred.smooth + kStride;
    for_each_cell<(kHeight + 4) * kStride, 1>(
        group, [&](int i, int /*row*/) { columns[i] = weigh<kStride>(source + i); });
    group.sync();
    for_each_cell<(kHeight + 4) * kStride, 1>(group, [&](int i, int /*row*/) {
      smooth[i] = static_cast<std::uint16_t>(weigh<1>(columns + i) + 2) / 4;
    });
    group.sync();
    for_each_cell<(kHeight + 2) * kStride, 1>(group, [&](int i, int /*row*/) {
      const auto at = [&](int dx, int dy) { return smooth[i + (dy + 1) * kStride + dx]; };
      // Sobel's second derivatives, four times the true ones.
      const int falling = at(-1, -1) + at(1, 1);
      const int rising = at(-1, 1) + at(1, -1);
      const int mean = falling + rising - 4 * at(0, 0);
      const int skew = 2 * (at(-1, 0) + at(1, 0) - at(0, -1) - at(0, 1));
      const auto xx = static_cast<std::int16_t>(mean + skew);
      const auto yy = static_cast<std::int16_t>(mean - skew);
      const auto xy = static_cast<std::int16_t>(falling - rising);
      shared.responses[i] = xx * yy - xy * xy;
    });
    group.sync();
  }

  TIEPOINT_INLINE static int response(const Shared& shared, int x, int y) {
    return shared.responses[(y + 1) * kStride + kIndent + x];
  }

  /// Of equal neighbours, the first counts.
  template <class Group>
  TIEPOINT_INLINE static void list_peaks(Group& group, int least, int begin_x, int end_x,
                                         int end_y) {
    Shared& shared = group.shared();
    for_each_cell<kWidth, kHeight>(group, [&](int x, int y) {
      const auto at = [&](int dx, int dy) { return response(shared, x + dx, y + dy); };
      const int before = max(max(at(-1, -1), at(0, -1)), max(at(1, -1), at(-1, 0)));
      const int after = max(max(at(1, 0), at(-1, 1)), max(at(0, 1), at(1, 1)));
      shared.lists.is_peak[y][x] = at(0, 0) > max(max(before, after - 1), least);
    });
    group.sync();
    group.for_each(end_y, [&](int y) {
      std::uint64_t peaks = 0;  // Bit 8 i + j is for column 8 j + i.
      TIEPOINT_UNROLL
      for (int j = 0; j < kWidth / 8; ++j) {
        std::uint64_t eight = 0;
        std::memcpy(&eight, __builtin_assume_aligned(shared.lists.is_peak[y] + 8 * j, 8), 8);
        peaks |= eight << j;
      }
      for (; peaks != 0; peaks &= peaks - 1) {
        const int bit = lowest_bit(peaks);
        const int x = bit % 8 * 8 + bit / 8;
        if (x >= begin_x && x < end_x) {
          shared.lists.peaks[take_place(shared.peak_count)] = y * kWidth + x;
        }
      }
    });
  }

  TIEPOINT_INLINE static int lowest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll(static_cast<long long>(bits)) - 1;
#else
    return std::countr_zero(bits);
#endif
  }

  /// Whether kArc neighbours on the ring are all brighter than the centre, or all darker.
  TIEPOINT_INLINE static bool is_corner(const std::uint8_t* centre) {
    constexpr int kRing[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    // Bit 15 of a half says whether its threshold is passed: brighter above, darker below.
    const std::uint32_t thresholds =
        (0x8000U - *centre - kLeastContrast) << 16U | (0x8000U + *centre - kLeastContrast);
    std::uint32_t both = 0;
    TIEPOINT_UNROLL
    for (int i = 0; i < 16; ++i) {
      const std::uint32_t pixel = centre[kRing[(i + 4) % 16] * kStride + kRing[i]];
      both = both >> 1U | ((thresholds + pixel * 0xffffU) & 0x80008000U);
    }
    const auto arcs = [](std::uint32_t ring) {
      const std::uint32_t twice = ring | ring << 16U;
      std::uint32_t starts = twice;
      for (unsigned length = 1; length < kArc - 1; length *= 2) starts &= starts >> length;
      return starts & twice >> (kArc - 1U);
    };
    return (arcs(both >> 16U) | arcs(both & 0xffffU)) != 0;
  }

  /// In doubles, so that the rounding of a device does not reach the floats of the result.
  TIEPOINT_INLINE void examine(int index, const Tile& tile, Shared& shared) const {
    const int x = index % kWidth;
    const int y = index / kWidth;
    if (!is_corner(&shared.source[0][0] + (y + kHalo) * kStride + kIndent + x)) return;
    const auto at = [&](int dx, int dy) -> double { return response(shared, x + dx, y + dy); };
    const double slope_x = (at(1, 0) - at(-1, 0)) / 2;
    const double slope_y = (at(0, 1) - at(0, -1)) / 2;
    const double xx = at(-1, 0) + at(1, 0) - 2 * at(0, 0);
    const double yy = at(0, -1) + at(0, 1) - 2 * at(0, 0);
    // From the four pixels around the peak: those behind it would bias the fit.
    const auto sign = [](double value) { return (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0); };
    const int to_x = sign(slope_x);
    const int to_y = sign(slope_y);
    const double xy = to_x * to_y * (at(to_x, to_y) - at(to_x, 0) - at(0, to_y) + at(0, 0));
    const double determinant = xx * yy - xy * xy;
    const double dx = xy * slope_y - yy * slope_x;
    const double dy = xy * slope_x - xx * slope_y;
    if (max(abs(dx), abs(dy)) >= determinant) return;  // The fit has no peak within a pixel.

    const double step = ladder.levels[tile.level].step;
    const Blob corner{
        static_cast<float>(ladder.x_in(0, tile.level, tile.left + x + 0.5 + dx / determinant)),
        static_cast<float>(ladder.y_in(0, tile.level, tile.top + y + 0.5 + dy / determinant)),
        static_cast<float>(kCornerScale * step),
        sqrt(static_cast<float>(at(0, 0)) * steadiness(tile.level)) / kRootsPerStrength};
    shared.lists.corners.add(corner, index, mask, shared.corner_count);
  }
};

}  // namespace tiepoint
