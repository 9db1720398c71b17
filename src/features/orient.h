// The dominant directions of the gradient around each blob.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numbers>

#include "features/blob.h"
#include "features/keep_best.h"
#include "features/patch.h"

namespace tiepoint {

/// The constant tables of Orient.
struct OrientationWeights {
  static constexpr int kSide = 12;
  static constexpr int kBins = 32;
  float window[kSide]{};  ///< The root of the Gaussian window, along one axis.
  float cosines[kBins]{};
  float sines[kBins]{};

  OrientationWeights();
};

/// Makes up to kSlots keypoints of each kept blob, and grades them.
struct Orient {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = 64;
  static constexpr int kSlots = 2;
  static constexpr int kSide = OrientationWeights::kSide;
  static constexpr int kBins = OrientationWeights::kBins;

  struct Shared {
    Patch<kSide> patch;
    float votes[3][kSide * kSide];
    float histogram[kBins];
  };

  PyramidView pyramid;
  OrientationWeights weights;
  const Blob* blobs;
  const Grade* blob_grades;
  const std::uint32_t* kept;
  const std::uint32_t* kept_count;
  Keypoint* keypoints;
  Grades grades;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    if (item >= *kept_count) {
      group.for_each(kSlots, [&](int i) { grades.set_empty(item * kSlots + i); });
      return;
    }
    const Blob blob = blobs[kept[item]];
    Shared& shared = group.shared();
    shared.patch.load(group, pyramid, {blob.x, blob.y, blob.scale, 0});
    fill_histogram(group);

    const int first = highest_peak(group, -1);
    const int second = highest_peak(group, first);
    group.for_each(kSlots, [&](int i) {
      const std::size_t slot = item * kSlots + i;
      const int bin = i == 0 ? first : second;
      if (bin < 0 || shared.histogram[bin] < kLeastSecondPeak * shared.histogram[first]) {
        grades.set_empty(slot);
        return;
      }
      keypoints[slot] = {blob.x, blob.y, blob.scale, peak_angle(shared.histogram, bin)};
      grades.set(slot,
                 static_cast<Grade>(max(blob_grades[kept[item]] - i * kSecondPeakPenalty, 1)));
    });
  }

 private:
  static constexpr float kReach = 0.75F;
  static constexpr float kLeastSecondPeak = 0.8F;  ///< Of the first.
  /// A second angle adds no new point, so it makes way for a blob that is less than half as good.
  static constexpr int kSecondPeakPenalty = 3 * kGradesPerDoubling / 2;

  /// A gradient gives each bin its length times (cos(angle to the bin) - kReach)^2, where that is
  /// positive. This bell makes the histogram smooth, and needs no arc tangent.
  template <class Group>
  TIEPOINT_INLINE void fill_histogram(Group& group) const {
    Shared& shared = group.shared();
    shared.patch.for_each_gradient(group, [&](int x, int y, float gx, float gy) {
      const float length = quick_root(gx * gx + gy * gy + 1e-6F);
      const float weight = quick_divide(weights.window[x] * weights.window[y], quick_root(length));
      shared.votes[0][y * kSide + x] = weight * gx;
      shared.votes[1][y * kSide + x] = weight * gy;
      shared.votes[2][y * kSide + x] = weight * length * kReach;
    });
    group.for_each_pack(0, kBins, [&](auto bins) {
      using Values = Wide<float, Group::kLanes>;
      const Values cosine = bins.load(weights.cosines);
      const Values sine = bins.load(weights.sines);
      Values sums[4] = {0, 0, 0, 0};
      for (int first = 0; first < kSide * kSide; first += 4) {
        TIEPOINT_UNROLL
        for (int i = 0; i < 4; ++i) {
          const Values vote = cosine * shared.votes[0][first + i] +
                              (sine * shared.votes[1][first + i] - shared.votes[2][first + i]);
          sums[i] += square(higher(vote, Values(0)));
        }
      }
      bins.store(shared.histogram, (sums[0] + sums[1]) + (sums[2] + sums[3]));
    });
    group.sync();
  }

  TIEPOINT_INLINE static float circular(const float* histogram, int bin) {
    return histogram[(bin + kBins) % kBins];
  }

  /// The bin of the highest local maximum but `skipped`, or -1.
  template <class Group>
  TIEPOINT_INLINE static int highest_peak(Group& group, int skipped) {
    const float* histogram = group.shared().histogram;
    float height = 0;
    int best = -1;
    group.for_each(kBins, [&](int bin) {
      const float value = histogram[bin];
      if (value > max(height, circular(histogram, bin - 1)) &&
          value >= circular(histogram, bin + 1) && bin != skipped) {
        height = value;
        best = bin;
      }
    });
    return group.max(group.max(height) == height ? best : -1);
  }

  TIEPOINT_INLINE static float peak_angle(const float* histogram, int bin) {
    const float before = circular(histogram, bin - 1) - histogram[bin];
    const float after = circular(histogram, bin + 1) - histogram[bin];
    const float turns =
        (static_cast<float>(bin) + (before - after) / (2 * (before + after))) / kBins;
    return 2 * std::numbers::pi_v<float> * (turns > 0.5F ? turns - 1 : turns);
  }
};

}  // namespace tiepoint
