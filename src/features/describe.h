// SIFT's descriptor: 4 by 4 cells, with 8 directions of the gradient in each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "features/patch.h"
#include "tiepoint/sift.h"

namespace tiepoint {

/// The constant table of Describe.
struct CellWeights {
  static constexpr int kCells = 4;
  static constexpr int kPitch = 4;  ///< Samples from one cell to the next: 3 times the scale.
  /// Along one axis, what sample `kPitch * cell + i` gives to a cell: a tent, times the window.
  float of[kCells][2 * kPitch]{};

  CellWeights();
};

struct Describe {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 32;
  static constexpr int kCells = CellWeights::kCells;
  static constexpr int kPitch = CellWeights::kPitch;
  static constexpr int kSide = (kCells + 1) * kPitch;
  static constexpr int kBins = 8;

  struct Sums {
    float columns[kCells][kSide][kBins];  ///< Down the columns of each row of cells.
    float histogram[kSiftDescriptorBytes];
  };
  struct Shared {
    union {
      Patch<kSide> patch;
      Sums sums;
    };
    float lengths[kSide][kSide];
    float directions[kSide][kSide];
  };

  PyramidView pyramid;
  CellWeights weights;
  const Keypoint* slots;
  const std::uint32_t* kept;
  const std::uint32_t* kept_count;
  Keypoint* keypoints;
  std::uint8_t* descriptors;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    if (item >= *kept_count) return;
    const Keypoint keypoint = slots[kept[item]];
    if (group.rank() == 0) keypoints[item] = keypoint;
    group.shared().patch.load(group, pyramid, keypoint);
    fill_histogram(group);
    normalise(group, descriptors + item * kSiftDescriptorBytes);
  }

 private:
  /// The angle from +x toward +y in eighths of a turn, from 0 to 8, to within 0.002.
  TIEPOINT_INLINE static float eighths(float x, float y) {
    const float ratio = quick_divide(lower(abs(x), abs(y)), higher(higher(abs(x), abs(y)), 1e-6F));
    float angle = ratio + ratio * (1 - ratio) * (0.3116F + 0.0844F * ratio);
    angle = abs(y) > abs(x) ? 2 - angle : angle;
    angle = x < 0 ? 4 - angle : angle;
    return y < 0 ? 8 - angle : angle;
  }

  template <class Group>
  TIEPOINT_INLINE void fill_histogram(Group& group) const {
    Shared& shared = group.shared();
    shared.patch.for_each_gradient(group, [&](int x, int y, float gx, float gy) {
      shared.lengths[y][x] = quick_root(gx * gx + gy * gy);
      shared.directions[y][x] = eighths(gx, -gy);  // Lowe's and COLMAP's bins run toward -y.
    });
    for_each_cell<kBins, kSide>(group, [&](int bin, int x) {
      float sums[kCells] = {};
      TIEPOINT_UNROLL
      for (int y = 0; y < kSide; ++y) {
        // A tent that is 1 at the bin and 0 at its neighbours, around the circle.
        const float distance = abs(shared.directions[y][x] - static_cast<float>(bin));
        const float vote = shared.lengths[y][x] * higher(abs(distance - 4) - 3, 0.0F);
        const int cell = y / kPitch;
        if (cell < kCells) sums[cell] += weights.of[cell][y % kPitch] * vote;
        if (cell > 0) sums[cell - 1] += weights.of[cell - 1][y % kPitch + kPitch] * vote;
      }
      TIEPOINT_UNROLL
      for (int cell = 0; cell < kCells; ++cell) shared.sums.columns[cell][x][bin] = sums[cell];
    });
    group.sync();
    for_each_cell<kBins, kCells * kCells>(group, [&](int bin, int cell) {
      float sum = 0;
      TIEPOINT_UNROLL
      for (int i = 0; i < 2 * kPitch; ++i) {
        sum += weights.of[cell % kCells][i] *
               shared.sums.columns[cell / kCells][cell % kCells * kPitch + i][bin];
      }
      shared.sums.histogram[cell * kBins + bin] = sum;
    });
    group.sync();
  }

  /// Clips at a fifth of the length (Lowe), and takes the root of each share of the sum
  /// (Arandjelovic and Zisserman's RootSIFT).
  template <class Group>
  TIEPOINT_INLINE void normalise(Group& group, std::uint8_t* descriptor) const {
    using Values = Wide<float, Group::kLanes>;
    const float* histogram = group.shared().sums.histogram;
    const auto sum_of = [&](auto function) {
      Values sum = 0;
      group.for_each_pack(0, kSiftDescriptorBytes,
                          [&](auto pack) { sum += function(pack.load(histogram)); });
      return group.sum(sum);
    };
    const float limit = 0.2F * sqrt(sum_of([](const Values& v) { return v * v; }));
    const float sum = sum_of([&](const Values& v) { return min(v, Values(limit)); });
    const float gain = square(512.0F) / max(sum, 1e-6F);
    for_each_cell<kSiftDescriptorBytes, 1>(group, [&](int i, int /*row*/) {
      const float root = quick_root(lower(histogram[i], limit) * gain);
      descriptor[i] = static_cast<std::uint8_t>(min(round_positive(root), 255));
    });
  }
};

}  // namespace tiepoint
