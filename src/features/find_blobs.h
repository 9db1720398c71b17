// SIFT's detector: the extrema of the difference of Gaussians, in all octaves at once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "features/extremum.h"
#include "features/tile_slots.h"
#include "image/pyramid.h"

namespace tiepoint {

/// A group searches one tile, and lists its blobs in the tile's own slots, strongest first. Tiles
/// are numbered from the coarsest octave on, row by row.
struct FindBlobs {
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 8;
  static constexpr int kTile = DogTile::kSide - 2;        ///< The side of what a group searches.
  static constexpr int kMargin = DogFilter::kRadius + 1;  ///< What it reads around that.
  using Slots = TileSlots<24>;                            ///< Three times what a busy photo fills.

  struct Lists {
    /// Neighbours cannot both be maxima, or both minima.
    static constexpr int kMostBlobs = 2 * square(kTile / 2) * ((kLevelsPerOctave + 1) / 2);
    TileBlobs<kMostBlobs> blobs;
    std::uint16_t suspects[kLevelsPerOctave * kTile * kTile];
  };
  struct Shared {
    DogTile tile;
    union {
      DogFilter::Scratch scratch;
      Lists lists;
    };
    int suspect_count;
    int blob_count;
  };

  PyramidView pyramid;
  int first_tiles[PyramidView::kMostOctaves];
  DogFilter filter;
  float width, height;  ///< Of the image.
  GreyView mask;
  Slots slots;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t tile) const {
    Shared& shared = group.shared();
    int level = 0;
    while (static_cast<int>(tile) < first_tiles[level]) ++level;
    const Octave& octave = pyramid.octaves[level];
    const int columns = (octave.image.width - 2 * kMargin) / kTile;
    const int left = (static_cast<int>(tile) - first_tiles[level]) % columns * kTile;
    const int top = (static_cast<int>(tile) - first_tiles[level]) / columns * kTile;

    if (group.rank() == 0) shared.suspect_count = shared.blob_count = 0;
    filter.apply(group, &octave.image(left, top), static_cast<int>(octave.image.stride),
                 shared.scratch, shared.tile);
    list_suspects(group);
    group.sync();
    group.for_each(shared.suspect_count,
                   [&](int i) { examine(shared.lists.suspects[i], octave, left, top, shared); });
    group.sync();
    slots.fill(group, tile, shared.lists.blobs, shared.blob_count);
  }

 private:
  static constexpr int kSide = DogTile::kSide;
  static constexpr float kLeastContrast = 0.25F * kFineGreyScale;
  static constexpr float kBorder = 2;  ///< The least distance from the image's edge, in scales.

  /// Fine blobs are lost to noise, blur and distance in other views, and so need more contrast;
  /// the more so below the finest scale that an image has without doubling.
  TIEPOINT_INLINE static float steadiness(float scale) {
    return min(scale, 2.0F) * min(scale / 1.4F, 1.0F);
  }

  template <class Group>
  TIEPOINT_INLINE void list_suspects(Group& group) const {
    constexpr int kPack = Group::kLanes;
    Shared& shared = group.shared();
    for_each_cell<kSide / kPack, kTile>(group, [&](int pack, int row) {
      TIEPOINT_UNROLL
      for (int layer = 1; layer <= kLevelsPerOctave; ++layer) {
        const int first = (layer * kSide + row + 1) * kSide + pack * kPack;
        const auto passed = sample(shared, first).template may_be_extremum<kPack>(kLeastContrast);
        if (!any(passed)) continue;
        for (int i = 0; i < kPack; ++i) {
          const int x = pack * kPack + i;
          if (lane(passed, i) && x >= 1 && x <= kTile) {
            shared.lists.suspects[take_place(shared.suspect_count)] = first + i;
          }
        }
      }
    });
  }

  TIEPOINT_INLINE static DogSample sample(const Shared& shared, int index) {
    return DogSample(&shared.tile.layers[0][0][0] + index);
  }

  TIEPOINT_INLINE void examine(int index, const Octave& octave, int left, int top,
                               Shared& shared) const {
    DogSample::Peak peak{};
    if (!sample(shared, index).is_extremum() || !sample(shared, index).locate(peak)) return;
    const int column = left + DogFilter::kRadius + index % kSide;
    const int row = top + DogFilter::kRadius + index / kSide % kSide;
    const int layer = index / square(kSide);
    const float blur =
        kOctaveBlur * std::exp2((static_cast<float>(layer) + peak.layer) / kLevelsPerOctave);
    Blob blob{octave.left + (static_cast<float>(column) + peak.dx) * octave.step,
              octave.top + (static_cast<float>(row) + peak.dy) * octave.step, blur * octave.step,
              0};
    if (min(min(blob.x, width - blob.x), min(blob.y, height - blob.y)) < kBorder * blob.scale)
      return;
    blob.strength = peak.contrast / kFineGreyScale * steadiness(blob.scale);
    shared.lists.blobs.add(blob, index, mask, shared.blob_count);
  }
};

}  // namespace tiepoint
