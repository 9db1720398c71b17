// Whether a model has more inliers than chance would give it: the number of false alarms of Moisan
// and Stival, "A probabilistic criterion to detect rigid point matches between two images and
// estimate the fundamental matrix", 2004.
#pragma once

#include <cstdint>

#include "core/random.h"
#include "geometry/ransac/correspondences.h"

namespace tiepoint {

/// By Stirling's series, good to 0.003.
TIEPOINT_INLINE float log_binomial(float n, float k) {
  const auto log_factorial = [](float x) {
    return (x + 0.5F) * log(x + 1) - x - 0.0810615F + 1 / (12 * (x + 1));
  };
  return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
}

/// How often a mismatched pair fits the model to within `share` of `max_error`.
/// Measuring it on the data themselves allows for the
/// field of view, for clustered features and for degenerate models.
template <class Estimator, class Group>
TIEPOINT_INLINE float chance_of_fitting(Group& group, const typename Estimator::Model& model,
                                        const Correspondences& data, float max_error, float share) {
  using T = Wide<float, Group::kLanes>;
  constexpr std::size_t kPairings = 2048;
  T hits(0);
  T close_hits(0);
  group.for_each_pack(0, kPairings, [&](auto pack) {
    Vector<std::uint32_t, Group::kLanes> one;
    Vector<std::uint32_t, Group::kLanes> other;
    for (int i = 0; i < Group::kLanes; ++i) {
      Random random(pack.first + i);
      one[i] = random.below(data.count);
      other[i] = random.below(data.count - 1);
      other[i] += other[i] >= one[i] ? 1 : 0;
    }
    const Correspondence<T> mismatch{data.gather(one).first, data.gather(other).second};
    const T error2 = Estimator::squared_error(model.template cast<T>(), mismatch);
    hits += select(error2 < T(square(max_error)), T(1), T(0));
    close_hits += select(error2 < T(square(max_error * share)), T(1), T(0));
  });
  // Close hits are mostly too rare to count; then they follow from the others by area.
  const float area = Estimator::kConstraints == 1 ? share : square(share);
  return max((group.sum(hits) + 1) * area, group.sum(close_hits)) / kPairings;
}

/// The inliers that repeat an earlier one, as those of a keypoint with two orientations do. They
/// are no further evidence.
template <class Group>
TIEPOINT_INLINE std::uint32_t count_repeats(Group& group, const Correspondences& data,
                                            const std::uint8_t* is_inlier, float max_error) {
  std::uint32_t repeats = 0;
  group.for_each(data.count, [&](std::uint32_t i) {
    if (is_inlier[i] == 0) return;
    const Vec3f bearing = data[i].second;
    std::uint32_t near = 0;
    for (std::uint32_t j = 0; j < i; ++j) {
      near |= squared_norm(data[j].second - bearing) < square(max_error / 4) ? is_inlier[j] : 0;
    }
    repeats += near;
  });
  return group.sum(repeats);
}

/// `worst_error` is the largest error among the `inliers` that the mask names, over `max_error`.
template <class Estimator, class Group>
TIEPOINT_INLINE bool is_significant(Group& group, const typename Estimator::Model& model,
                                    const Correspondences& data, float max_error,
                                    const std::uint8_t* is_inlier, std::uint32_t inliers,
                                    float worst_error) {
  constexpr float kMostFalseAlarms = 0.01F;
  // Among more matches than this, repeats are too few to lift chance over the bar.
  constexpr std::uint32_t kMostForRepeats = 256;
  if (inliers <= Estimator::kSampleSize) return false;

  const auto count = static_cast<float>(data.count);
  const float spare = count - Estimator::kSampleSize;
  const float log_chance =
      log(chance_of_fitting<Estimator>(group, model, data, max_error, max(worst_error, 1e-3F)));
  const float log_models =
      log(Estimator::kMostSolutions * spare) + log_binomial(count, Estimator::kSampleSize);
  const auto suffice = [&](std::uint32_t distinct) {
    const float confirming = static_cast<float>(distinct) - Estimator::kSampleSize;
    return confirming > 0 &&
           log_models + log_binomial(spare, confirming) + confirming * log_chance <
               log(kMostFalseAlarms);
  };
  if (!suffice(inliers)) return false;
  // A keypoint has at most four orientations.
  if (data.count > kMostForRepeats || suffice(inliers / 4)) return true;
  return suffice(inliers - count_repeats(group, data, is_inlier, max_error));
}

}  // namespace tiepoint
