// The gradients on a square grid that is scaled and turned with a keypoint.
//
// A fixed grid makes every keypoint cost the same, and turns histograms into sums with constant
// weights, which need no atomics.
#pragma once

#include <cmath>
#include <cstring>

#include "features/dog_tile.h"
#include "image/grid_loop.h"
#include "image/pyramid.h"
#include "tiepoint/features.h"

namespace tiepoint {

inline constexpr float kPatchSpacing = 0.75F;  ///< Between samples, in units of a keypoint's scale.

/// Gives `Side` by `Side` gradients. It lives in a group's shared memory.
template <int Side>
class Patch {
 public:
  /// Ends with a sync.
  template <class Group>
  TIEPOINT_INLINE void load(Group& group, const PyramidView& pyramid, const Keypoint& keypoint) {
    int level = 0;
    while (level + 1 < pyramid.size &&
           kOctaveBlur * pyramid.octaves[level + 1].step <= kMostBlur * keypoint.scale) {
      ++level;
    }
    const Octave& octave = pyramid.octaves[level];
    sample(group, octave, keypoint);
    group.sync();
    // Octaves are a factor of two apart: add the blur that this one lacks for the keypoint's scale.
    const float lacking = square(kBlur) - square(kOctaveBlur * octave.step / keypoint.scale);
    smooth(group, min(max(lacking / square(kPatchSpacing) / 2, 0.0F), 1.0F / 3));
    group.sync();
  }

  /// Shares out the calls `body(x, y, slope_x, slope_y)` for all gradients. Ends with a sync.
  template <class Group, class Body>
  TIEPOINT_INLINE void for_each_gradient(Group& group, Body body) const {
    for_each_cell<Side, Side>(group, [&](int x, int y) {
      body(x, y, values_[index(x + 1, y)] - values_[index(x - 1, y)],
           values_[index(x, y + 1)] - values_[index(x, y - 1)]);
    });
    group.sync();
  }

 private:
  static constexpr int kWidth = Side + 4;
  // In units of the keypoint's scale.
  static constexpr float kBlur = 0.75F;
  static constexpr float kMostBlur = 0.9F;

  /// A point between four pixels, as the first of them and the way from there.
  struct Place {
    int offset;
    float x, y;
  };

  TIEPOINT_INLINE static int index(int x, int y) { return (y + 1) * kWidth + x + 2; }

  template <class Group>
  TIEPOINT_INLINE void sample(Group& group, const Octave& octave, const Keypoint& keypoint) {
    const ImageView<const FineGrey> image = octave.image;
    const float centre_x = (keypoint.x - octave.left) / octave.step;
    const float centre_y = (keypoint.y - octave.top) / octave.step;
    const float spacing = kPatchSpacing * keypoint.scale / octave.step;
    const float cosine = spacing * std::cos(keypoint.angle);
    const float sine = spacing * std::sin(keypoint.angle);
    // Just short of the last pixel, so that each sample has one on either side.
    const float last_x = std::nextafter(static_cast<float>(image.width - 1), 0.0F);
    const float last_y = std::nextafter(static_cast<float>(image.height - 1), 0.0F);
    const auto stride = static_cast<int>(image.stride);
    const auto locate = [&](int column, int row) {
      const float u = static_cast<float>(column) - (kWidth - 1) / 2.0F;
      const float v = static_cast<float>(row) - (kWidth - 1) / 2.0F;
      const float x = lower(higher(centre_x + cosine * u - sine * v, 0.0F), last_x);
      const float y = lower(higher(centre_y + sine * u + cosine * v, 0.0F), last_y);
      const float left = floor(x);
      const float top = floor(y);
      return Place{static_cast<int>(top) * stride + static_cast<int>(left), x - left, y - top};
    };
    if constexpr (Group::kLanes > 1) {
      // In three passes, so that only the loads are scalar code.
      int offsets[kWidth * kWidth];
      FineGrey above[kWidth * kWidth][2];
      FineGrey below[kWidth * kWidth][2];
      for_each_cell<kWidth, kWidth>(group, [&](int column, int row) {
        const Place place = locate(column, row);
        offsets[row * kWidth + column] = place.offset;
        values_[row * kWidth + column] = place.x;
        columns_[row * kWidth + column] = place.y;
      });
      for (int i = 0; i < kWidth * kWidth; ++i) {
        std::memcpy(above[i], image.pixels + offsets[i], sizeof(above[i]));
        std::memcpy(below[i], image.pixels + offsets[i] + stride, sizeof(below[i]));
      }
      for_each_cell<kWidth * kWidth, 1>(group, [&](int i, int /*row*/) {
        values_[i] = interpolate(above[i], below[i], values_[i], columns_[i]);
      });
    } else {
      // A warp takes a compact block, which touches few cache lines at any angle.
      constexpr int kBlock = 8;
      TIEPOINT_UNROLL
      for (int left = 0; left < kWidth; left += kBlock) {
        for_each_cell<kBlock, kWidth>(group, [&](int i, int row) {
          const Place place = locate(left + i, row);
          const FineGrey* above = image.pixels + place.offset;
          values_[row * kWidth + left + i] = interpolate(above, above + stride, place.x, place.y);
        });
      }
    }
  }

  TIEPOINT_INLINE static float interpolate(const FineGrey* above, const FineGrey* below, float x,
                                           float y) {
    const auto mix = [](float a, float b, float share) { return a + share * (b - a); };
    return mix(mix(to_float(above[0]), to_float(above[1]), x),
               mix(to_float(below[0]), to_float(below[1]), x), y);
  }

  /// With the taps (outer, 1 - 2 outer, outer). The result starts at the second row. Rows run into
  /// each other, which spoils only the outermost columns.
  template <class Group>
  TIEPOINT_INLINE void smooth(Group& group, float outer) {
    constexpr int kCount = (kWidth - 2) * kWidth;
    const float inner = 1 - 2 * outer;
    if (group.rank() == 0) columns_[0] = columns_[kCount + 1] = 0;
    for_each_cell<kCount, 1>(group, [&](int i, int /*row*/) {
      columns_[i + 1] =
          inner * values_[i + kWidth] + outer * (values_[i] + values_[i + 2 * kWidth]);
    });
    group.sync();
    for_each_cell<kCount, 1>(group, [&](int i, int /*row*/) {
      values_[i] = inner * columns_[i + 1] + outer * (columns_[i] + columns_[i + 2]);
    });
  }

  float values_[kWidth * kWidth];
  float columns_[kWidth * kWidth];
};

}  // namespace tiepoint
