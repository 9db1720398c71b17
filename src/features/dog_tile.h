// The differences of Gaussians in one tile of an octave, which never leave the cache or the
// multiprocessor.
//
// Every level is blurred straight from the octave's image, not from the level below. That takes a
// few more taps, but halves the margin that a tile needs, and the levels share their loads.
#pragma once

#include <cstddef>

#include "features/floats.h"
#include "image/grid_loop.h"
#include "image/resample.h"

namespace tiepoint {

inline constexpr float kOctaveBlur = 1.27F;  ///< Of level 0, in pixels of its octave.
inline constexpr int kLevelsPerOctave = 3;   ///< Levels in which the blur doubles.

/// Layer i is level i + 1 less level i.
struct DogTile {
  static constexpr int kSide = 32;
  static constexpr int kLayers = kLevelsPerOctave + 2;

  alignas(16) float layers[kLayers][kSide][kSide];
  float overrun[8];  ///< For the spare lanes of a SIMD load.
};

class DogFilter {
 public:
  static constexpr int kRadius = 12;  ///< How far it reads beyond a tile.
  static constexpr int kWidth = DogTile::kSide + 2 * kRadius;
  static constexpr int kBand = 16;  ///< Rows that are made at once.

  struct Scratch {
    /// Blurred down the columns.
    alignas(16) float levels[DogTile::kLayers][kBand][kWidth];
  };

  DogFilter();

  /// `corner` is the pixel that lies kRadius above and to the left of the tile's first. Values are
  /// in the units of FineGrey. Ends with a sync.
  template <class Group>
  TIEPOINT_INLINE void apply(Group& group, const FineGrey* corner, int stride, Scratch& scratch,
                             DogTile& tile) const {
    if constexpr (Group::kLanes > 1) {
      // With too few registers to hold a column, a CPU would convert each pixel many times.
      alignas(32) float pixels[kWidth * kWidth];
      for_each_cell<kWidth, kWidth>(
          group, [&](int x, int y) { pixels[y * kWidth + x] = corner[y * stride + x]; });
      filter<2>(group, pixels, kWidth, scratch, tile);
    } else {
      filter<8>(group, corner, stride, scratch, tile);
    }
  }

 private:
  static constexpr int kLayers = DogTile::kLayers;
  static constexpr int kRowRun = 4;  ///< Packs of a row that a thread makes at once.

  /// At least 3.2 standard deviations of the filter that makes level `layer + 1`, less half a
  /// pixel.
  TIEPOINT_HD static constexpr int radius(int layer) {
    return layer == kLayers - 1 ? kRadius : 3 + 2 * layer;
  }

  template <int ColumnRun, class Group, class Pixel>
  TIEPOINT_INLINE void filter(Group& group, const Pixel* corner, int stride, Scratch& scratch,
                              DogTile& tile) const {
    constexpr int kLanes = Group::kLanes;
    for (int top = 0; top < DogTile::kSide; top += kBand) {
      const Pixel* band = corner + (top + kRadius) * stride;
      for_each_cell<kWidth / kLanes, kBand / ColumnRun>(group, [&](int pack, int run) {
        blur_columns<kLanes, ColumnRun>(band, stride, pack * kLanes, run * ColumnRun, scratch);
      });
      group.sync();
      for_each_cell<DogTile::kSide / kLanes / kRowRun, kBand>(group, [&](int run, int y) {
        const int x = run * kRowRun * kLanes;
        blur_row<kLanes>(band + y * stride, scratch, x, y, &tile.layers[0][top + y][x]);
      });
      group.sync();
    }
  }

  template <int N, int Run, class Pixel>
  TIEPOINT_INLINE void blur_columns(const Pixel* band, int stride, int x, int y,
                                    Scratch& scratch) const {
    const Pixel* highest = band + (y - kRadius) * stride + x;
    // Unsigned, so that an address takes a GPU one instruction.
    const auto row = [&](unsigned i) {
      return load_floats<N>(highest + std::size_t{i} * static_cast<unsigned>(stride));
    };
    Wide<float, N> sums[kLayers][Run];
    TIEPOINT_UNROLL
    for (int k = 0; k <= kRadius; ++k) {
      TIEPOINT_UNROLL
      for (int i = 0; i < Run; ++i) {
        auto pair = row(kRadius + i + k);
        if (k > 0) pair += row(kRadius + i - k);
        TIEPOINT_UNROLL
        for (int layer = 0; layer < kLayers; ++layer) {
          if (k == 0) {
            sums[layer][i] = taps_[layer][0] * pair;
          } else if (k <= radius(layer)) {
            sums[layer][i] += taps_[layer][k] * pair;
          }
        }
      }
    }
    TIEPOINT_UNROLL
    for (int layer = 0; layer < kLayers; ++layer) {
      TIEPOINT_UNROLL
      for (int i = 0; i < Run; ++i) store_floats(sums[layer][i], &scratch.levels[layer][y + i][x]);
    }
  }

  template <int N, class Pixel>
  TIEPOINT_INLINE void blur_row(const Pixel* row, const Scratch& scratch, int x, int y,
                                float* out) const {
    Wide<float, N> below[kRowRun];
    TIEPOINT_UNROLL
    for (int i = 0; i < kRowRun; ++i) below[i] = load_floats<N>(row + kRadius + x + i * N);
    TIEPOINT_UNROLL
    for (int layer = 0; layer < kLayers; ++layer) {
      const float* centre = &scratch.levels[layer][y][kRadius + x];
      Wide<float, N> sums[kRowRun];
      TIEPOINT_UNROLL
      for (int i = 0; i < kRowRun; ++i) sums[i] = taps_[layer][0] * load_floats<N>(centre + i * N);
      TIEPOINT_UNROLL
      for (int k = 1; k <= kRadius; ++k) {
        if (k > radius(layer)) continue;
        TIEPOINT_UNROLL
        for (int i = 0; i < kRowRun; ++i) {
          sums[i] += taps_[layer][k] *
                     (load_floats<N>(centre + i * N - k) + load_floats<N>(centre + i * N + k));
        }
      }
      TIEPOINT_UNROLL
      for (int i = 0; i < kRowRun; ++i) {
        store_floats(sums[i] - below[i], out + layer * square(DogTile::kSide) + i * N);
        below[i] = sums[i];
      }
    }
  }

  float taps_[kLayers][kRadius + 1]{};  ///< From the centre outward.
};

}  // namespace tiepoint
