// The point where rays meet.
#pragma once

#include "tiepoint/detail/cholesky.h"

namespace tiepoint {

/// Finds the point with the least weighted sum of squared distances to lines. Weights of 1 / depth²
/// make those distances angles. Whether the point lies ahead on each ray is for the caller to test.
class RayIntersection {
 public:
  TIEPOINT_INLINE void add(const Vec3d& origin, const Vec3d& unit_direction, double weight = 1) {
    if (total_weight_ == 0) anchor_ = origin;
    total_weight_ += weight;
    const Mat3d across =
        (Mat3d::identity() - unit_direction * unit_direction.transposed()) * weight;
    normal_ += across;
    moment_ += across * (origin - anchor_);
  }

  /// Fails, and leaves `point` alone, unless two of the rays differ by some microradians.
  TIEPOINT_INLINE bool solve(Vec3d& point) const {
    // For two rays of equal weight, the ratio of the two sides is sin²(angle) / 4.
    constexpr double kLeastSpread = 1e-12;
    if (!(determinant(normal_) > kLeastSpread * total_weight_ * square(total_weight_))) {
      return false;
    }
    point = anchor_ + Cholesky<double, 3>(normal_).solve(moment_);
    return true;
  }

 private:
  Vec3d anchor_{};  // The first origin: sums relative to it lose no digits far from zero.
  Mat3d normal_{};
  Vec3d moment_{};
  double total_weight_ = 0;
};

}  // namespace tiepoint
