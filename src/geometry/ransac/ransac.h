// RANSAC for a batch of problems in one launch, with a thread group for each.
//
// In a round, every SIMD lane or GPU thread solves one sample and scores its solutions on a preview
// of the correspondences. If the best beats all earlier ones, the group refines it on all of them.
//
// An estimator has
//   Model                          a Mat3f or an Affine<float>
//   kSampleSize, kMostSolutions    of its minimal solver
//   kConstraints                   the dimension of one correspondence's error
//   solve(sample, emit)            see solvers/sample.h
//   squared_error(model, c)        in radians²
//   Chart{model}                   kSize coordinates around a model, with linearise(c, add), which
//                                  calls add(residual, gradient), and moved(step)
//   rival(group, model, ...)       optionally, a model that is easily mistaken for the given one
#pragma once

#include <cstdint>
#include <limits>

#include "core/random.h"
#include "geometry/ransac/refinement.h"
#include "geometry/ransac/significance.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/kernel.h"
#include "tiepoint/interrupt.h"

namespace tiepoint {

template <class Estimator>
struct RansacProblem {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  float max_error = 0;
  std::uint64_t key = 0;
  std::uint32_t min_inliers = 0;
  bool must_be_significant = true;
  int start_count = 0;
  Vector<typename Estimator::Model, 2> starts{};
  Estimator estimator{};

  /// Gives one of at most two models to refine before any sample.
  void add_start(const Estimator::Model& model) { starts[start_count++] = model; }
};

template <class Model>
struct RansacResult {
  Model model{};
  std::uint32_t inlier_count = 0;  ///< 0 if there is no model; the mask is then all 0.
  float support = 0;               ///< The sum of 1 − error² / max_error² over the inliers.
};

struct SamplingOptions {
  std::uint32_t max_samples = 0;
  float miss_probability = 0;  ///< Of never drawing a good sample, at which sampling stops.
  std::uint64_t seed = 0;
};

/// One problem's search, as one thread of its group sees it.
template <class Estimator, class Group>
class RansacSearch {
  using Model = Estimator::Model;
  static constexpr int kLanes = Group::kLanes;
  static constexpr int kSampleSize = Estimator::kSampleSize;
  using T = Wide<float, kLanes>;

 public:
  TIEPOINT_INLINE RansacSearch(Group& group, const RansacProblem<Estimator>& problem,
                               const Correspondences& data, const SamplingOptions& options)
      : group_(group), problem_(problem), data_(data), options_(options) {
    auto& memory = group.shared().preview;
    constexpr std::uint32_t kCapacity = sizeof(memory) / sizeof(float) / 6;
    preview_ = {memory, kCapacity, min(data.count, kCapacity)};
    constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
    group.for_each(round_up(preview_.count, kLanes), [&](std::uint32_t i) {
      // Evenly spaced, and shuffled by a prime so that each part of the preview is a fair sample.
      const std::uint64_t place = i * 1'000'037 % preview_.count;
      preview_.set(i, i < preview_.count ? data[place * data.count / preview_.count]
                                         : Correspondence<float>{{kNan, kNan, kNan}, {}});
    });
    group.sync();
  }

  /// The stages share one call of the refinement, which keeps the code small.
  TIEPOINT_INLINE Fit<Model> run() {
    constexpr RefinementSettings kLocal{0, 8, 1, 0.002F};
    Model candidate{};
    bool is_sampling = true;
    for (int pass = 0;; ++pass) {
      bool is_last = false;
      if (pass < problem_.start_count) {
        candidate = problem_.starts[pass];
      } else if (!(is_sampling && sample_until_promising(candidate))) {
        if (best_.inliers < static_cast<float>(kSampleSize)) return best_;
        is_last = !(is_sampling && find_rival(candidate));
        is_sampling = false;
      }
      if (is_last) candidate = best_.model;
      const Refinement<Estimator> refine(data_, problem_.max_error,
                                         is_last ? final_settings() : kLocal);
      const Fit<Model> fit = refine(group_, candidate);
      if (is_last) return fit;
      if (fit.support() > best_.support()) best_ = fit;
    }
  }

 private:
  struct Hypothesis {
    Model model;
    float support;  // On the preview.
  };

  /// The loss gives way at some four times the inliers' typical error: that costs little if the
  /// noise is normal, and gains much on the heavy tails of real keypoints.
  [[nodiscard]] TIEPOINT_INLINE RefinementSettings final_settings() const {
    const float mean_square = max(best_.inlier_loss / best_.inliers, 1e-4F);
    return {Estimator::kConstraints / (16 * mean_square), 16, 0.02F, 1e-10F};
  }

  TIEPOINT_INLINE bool find_rival(Model& rival) const {
    if constexpr (requires { Estimator::rival(group_, rival, data_, 0.0F); }) {
      rival = Estimator::rival(group_, best_.model, data_, problem_.max_error);
      return true;
    } else {
      return false;
    }
  }

  /// How many samples it takes to find a model that is acceptable and as good as the best so far.
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t samples_needed() const {
    constexpr float kFewest = 32;
    const float inliers = max(best_.inliers, static_cast<float>(problem_.min_inliers));
    float chance = 0.5F;  // Noise spoils about half of the samples that have no outlier.
    for (std::uint32_t i = 0; i < kSampleSize; ++i) {
      chance *= max(inliers - static_cast<float>(i), 1.0F) / static_cast<float>(data_.count - i);
    }
    const float needed = max(kFewest, -log(options_.miss_probability) / chance);
    const bool is_capped = !(needed < static_cast<float>(options_.max_samples));
    return is_capped ? options_.max_samples : static_cast<std::uint32_t>(needed);
  }

  TIEPOINT_INLINE bool sample_until_promising(Model& candidate) {
    if (data_.count < kSampleSize) return false;
    // A sample's model seldom has less than this share of the support that refining brings it.
    constexpr float kUnrefinedShare = 0.5F;
    const float bar =
        max(record_, kUnrefinedShare * best_.support() * static_cast<float>(preview_.count) /
                         static_cast<float>(data_.count));
    for (const std::uint32_t needed = samples_needed(); drawn_ < needed;) {
#ifndef __CUDA_ARCH__
      if (drawn_ % 4096 == 0) InterruptCheck::poll();
#endif
      const Hypothesis own = best_of(draw(drawn_ + group_.rank() * kLanes), bar);
      drawn_ += Group::kSize * kLanes;
      const float support = group_.max(own.support);
      if (support <= bar) continue;
      const int winner = group_.min(own.support == support ? group_.rank() : Group::kSize);
      group_.sync();
      if (group_.rank() == winner) group_.shared().winner = own.model;
      group_.sync();
      candidate = group_.shared().winner;
      record_ = support;
      return true;
    }
    return false;
  }

  /// The samples from the given number on, one a lane, each without repetition (Floyd's method).
  [[nodiscard]] TIEPOINT_INLINE Sample<T, kSampleSize> draw(std::uint32_t number) const {
    Vector<std::uint32_t, kLanes> indices[kSampleSize];
    for (int each = 0; each < kLanes; ++each) {
      Random random(options_.seed, problem_.key, number + each);
      TIEPOINT_UNROLL
      for (int i = 0; i < kSampleSize; ++i) {
        const std::uint32_t last = data_.count - kSampleSize + i;
        std::uint32_t index = random.below(last + 1);
        TIEPOINT_UNROLL
        for (int j = 0; j < i; ++j) index = indices[j][each] == index ? last : index;
        indices[i][each] = index;
      }
    }
    Sample<T, kSampleSize> sample;
    for (int i = 0; i < kSampleSize; ++i) sample[i] = data_.gather(indices[i]);
    return sample;
  }

  [[nodiscard]] TIEPOINT_INLINE Hypothesis best_of(const Sample<T, kSampleSize>& sample,
                                                   float bar) const {
    Hypothesis best{{}, bar};
    problem_.estimator.solve(sample, [&](const auto& models, const auto& is_valid) {
      if (!any(is_valid)) return;
      TIEPOINT_NO_UNROLL
      for (int each = 0; each < kLanes; ++each) {
        if (lane(is_valid, each) == 0) continue;
        const Model model = lane(models, each);
        const float support = preview_support(model, best.support);
        if (support > best.support) best = {model, support};
      }
    });
    return best;
  }

  /// Gives up on a model that falls three standard deviations behind the pace that reaches `bar`.
  [[nodiscard]] TIEPOINT_INLINE float preview_support(const Model& model, float bar) const {
    constexpr std::uint32_t kLap = 64;
    const auto wide_model = model.template cast<T>();
    const T precision(1 / square(problem_.max_error));
    float support = 0;
    for (std::uint32_t begin = 0; begin < preview_.count; begin += kLap) {
      const float pace = bar * static_cast<float>(begin) / static_cast<float>(preview_.count);
      if (support < pace && square(pace - support) > 9 * pace) return 0;
      T lap(0);
      for (std::uint32_t i = begin; i < min(begin + kLap, preview_.count); i += kLanes) {
        const T error2 = Estimator::squared_error(wide_model, preview_[Pack<kLanes>{i}]);
        lap += max(T(0), T(1) - error2 * precision);  // The padding's NaN gives 0.
      }
      support += lane_sum(lap);
    }
    return support;
  }

  Group& group_;
  const RansacProblem<Estimator>& problem_;
  Correspondences data_;
  SamplingOptions options_;
  Correspondences preview_;
  Fit<Model> best_;
  float record_ = 0;  // The best support of an unrefined model on the preview.
  std::uint32_t drawn_ = 0;
};

template <class Estimator>
struct Ransac {
  using Model = Estimator::Model;
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 8;
  struct Shared {
    float preview[6 * 256];
    Model winner;
  };

  const RansacProblem<Estimator>* problems;
  Correspondences all;
  SamplingOptions options;
  RansacResult<Model>* results;
  std::uint8_t* is_inlier;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const RansacProblem<Estimator>& problem = problems[item];
    const Correspondences data = all.slice(problem.first, problem.count);
    std::uint8_t* mask = is_inlier + problem.first;
    RansacResult<Model> result;
    if (data.count > 0 && data.count >= problem.min_inliers) {
      const Fit<Model> fit = RansacSearch<Estimator, Group>(group, problem, data, options).run();
      if (fit.inliers > 0) result = judge(group, problem, data, fit.model, mask);
    }
    if (result.inlier_count == 0) {
      group.sync();
      group.for_each(data.count, [&](std::uint32_t i) { mask[i] = 0; });
    }
    if (group.rank() == 0) results[item] = result;
  }

 private:
  /// Writes the mask, and accepts the model or not.
  template <class Group>
  TIEPOINT_INLINE static RansacResult<Model> judge(Group& group,
                                                   const RansacProblem<Estimator>& problem,
                                                   const Correspondences& data, const Model& model,
                                                   std::uint8_t* mask) {
    using T = Wide<float, Group::kLanes>;
    std::uint32_t inliers = 0;
    float support = 0;
    float worst = 0;
    group.for_each_pack(0, data.count, [&](auto pack) {
      const T errors2 = Estimator::squared_error(model.template cast<T>(), data[pack]) *
                        T(1 / square(problem.max_error));
      for (int i = 0; i < pack.size(); ++i) {
        const float error2 = lane(errors2, i);
        const bool fits = error2 < 1;
        mask[pack.first + i] = fits ? 1 : 0;
        inliers += fits ? 1 : 0;
        support += max(0.0F, 1 - error2);
        worst = max(worst, fits ? error2 : 0);
      }
    });
    group.sync();
    inliers = group.sum(inliers);
    if (inliers < problem.min_inliers ||
        (problem.must_be_significant &&
         !is_significant<Estimator>(group, model, data, problem.max_error, mask, inliers,
                                    sqrt(group.max(worst))))) {
      return {};
    }
    return {model, inliers, group.sum(support)};
  }
};

}  // namespace tiepoint
