// Levenberg-Marquardt on one model and its inliers, by one thread group.
#pragma once

#include "geometry/ransac/correspondences.h"
#include "tiepoint/detail/cholesky.h"

namespace tiepoint {

/// A model with how well it fits. Errors are in units of the largest error of an inlier.
template <class Model>
struct Fit {
  Model model{};
  float inliers = 0;
  float inlier_loss = 0;

  /// How much lower the cost is than if all were outliers, for a softness of zero.
  [[nodiscard]] TIEPOINT_INLINE float support() const { return inliers - inlier_loss; }
};

struct RefinementSettings {
  /// An error e costs e² / (1 + softness · e²), and an outlier as much as e = 1.
  float softness;
  int max_steps;
  /// It ends when a step promises less than this times the inliers' mean loss, plus `share` of
  /// their number.
  float tolerance;
  float share;
};

template <class Estimator>
class Refinement {
  using Model = Estimator::Model;
  using Chart = Estimator::Chart;
  static constexpr int kSize = Chart::kSize;

 public:
  TIEPOINT_INLINE Refinement(const Correspondences& data, float max_error,
                             const RefinementSettings& settings)
      : data_(data), precision_(1 / square(max_error)), settings_(settings) {}

  /// Never fits worse than `start`. Every thread of the group gets the same result.
  template <class Group>
  TIEPOINT_INLINE Fit<Model> operator()(Group& group, const Model& start) const {
    constexpr float kLeastDamping = 1e-6F;
    const float outlier_loss = 1 / (1 + settings_.softness);
    float damping = kLeastDamping;
    Model trial = start;
    System best{};
    for (int step = 0;; ++step) {
      const System system = linearise(group, trial);
      const float gain = (system.fit.inliers - best.fit.inliers) * outlier_loss -
                         (system.fit.inlier_loss - best.fit.inlier_loss);
      if (step == 0 || gain > 0) {
        best = system;
        damping = max(kLeastDamping, damping / 10);
      } else {
        damping *= 100;
      }
      if (step == settings_.max_steps || best.fit.inliers < Estimator::kSampleSize) break;

      Matrix<float, kSize, kSize> damped = best.hessian;
      TIEPOINT_UNROLL
      for (int i = 0; i < kSize; ++i) damped(i, i) = damped(i, i) * (1 + damping) + 1e-12F;
      const Vector<float, kSize> descent = Cholesky<float, kSize>(damped).solve(best.gradient);
      // A failed factorisation gives NaN, which fits nothing, so that the damping rises.
      const float promise = dot(descent, best.gradient) * precision_;
      if (promise <= settings_.tolerance * best.fit.inlier_loss / best.fit.inliers +
                         settings_.share * best.fit.inliers) {
        break;
      }
      trial = Chart{best.fit.model}.moved(-descent);
    }
    return best.fit;
  }

 private:
  struct System {
    Fit<Model> fit;
    Matrix<float, kSize, kSize> hessian;  // Its lower triangle.
    Vector<float, kSize> gradient;
  };

  template <class Group>
  TIEPOINT_INLINE System linearise(Group& group, const Model& model) const {
    using T = Wide<float, Group::kLanes>;
    const Chart chart{model};
    const auto wide_model = model.template cast<T>();
    T inliers(0);
    T loss(0);
    Vector<T, kSize*(kSize + 1) / 2> hessian{};
    Vector<T, kSize> gradient{};
    group.for_each_pack(0, data_.count, [&](auto pack) {
      const Correspondence<T> c = data_[pack];
      const T error2 = Estimator::squared_error(wide_model, c) * T(precision_);
      const auto is_inlier = pack.keep(T(1) - error2) > T(0);
      if (!any(is_inlier)) return;
      const T root_weight = T(1) / (T(1) + T(settings_.softness) * error2);
      const auto weighted = [&](const T& x) { return select(is_inlier, x * root_weight, T(0)); };
      inliers += select(is_inlier, T(1), T(0));
      loss += weighted(error2);
      chart.linearise(c, [&](const T& residual, Vector<T, kSize> slope) {
        TIEPOINT_UNROLL
        for (int row = 0; row < kSize; ++row) {
          slope[row] = weighted(slope[row]);
          gradient[row] += slope[row] * weighted(residual);
          TIEPOINT_UNROLL
          for (int col = 0; col <= row; ++col) {
            hessian[row * (row + 1) / 2 + col] += slope[row] * slope[col];
          }
        }
      });
    });

    System system{{model, group.sum(inliers), group.sum(loss)}, {}, {}};
    TIEPOINT_UNROLL
    for (int row = 0; row < kSize; ++row) {
      system.gradient[row] = group.sum(gradient[row]);
      TIEPOINT_UNROLL
      for (int col = 0; col <= row; ++col) {
        system.hessian(row, col) = group.sum(hessian[row * (row + 1) / 2 + col]);
      }
    }
    return system;
  }

  Correspondences data_;
  float precision_;
  RefinementSettings settings_;
};

}  // namespace tiepoint
