// Estimators (see ransac.h) whose model maps `first` to a vector that points along `second`.
#pragma once

#include "geometry/solvers/four_point.h"
#include "geometry/solvers/three_point.h"

namespace tiepoint {

/// The squared sine of the angle between a vector and a unit bearing; huge past a right angle.
template <class T>
TIEPOINT_INLINE T squared_deviation(const Vec3<T>& vector, const Vec3<T>& bearing) {
  return select(dot(vector, bearing) > T(0),
                quick_quotient(squared_norm(cross(vector, bearing)), squared_norm(vector)), T(1e9));
}

/// Calls `add(residual, its gradient by the vector)` for both components of that sine.
template <class T, class Add>
TIEPOINT_INLINE void linearise_deviation(const Vec3<T>& vector, const Vec3<T>& bearing, Add add) {
  const T inverse_length = T(1) / norm(vector);
  const Vec3<T> direction = vector * inverse_length;
  const Mat3<T> frame = frame_around(bearing);
  TIEPOINT_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const T residual = dot(frame.row(axis), direction);
    add(residual, (frame.row(axis) - direction * residual) * inverse_length);
  }
}

struct HomographyEstimator {
  using Model = Mat3f;
  static constexpr int kSampleSize = 4;
  static constexpr int kMostSolutions = 1;
  static constexpr int kConstraints = 2;

  template <class T, class Emit>
  TIEPOINT_INLINE static void solve(const Sample<T, 4>& sample, Emit emit) {
    solve_four_point(sample, emit);
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Mat3<T>& homography, const Correspondence<T>& c) {
    return squared_deviation(homography * c.first, c.second);
  }

  /// (I + D) H, where D's last entry is zero.
  struct Chart {
    static constexpr int kSize = 8;
    Model homography;

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const Vec3<T> mapped = homography.cast<T>() * c.first;
      linearise_deviation(mapped, c.second, [&](const T& residual, const Vec3<T>& by_mapped) {
        Vector<T, kSize> gradient;
        TIEPOINT_UNROLL
        for (int i = 0; i < kSize; ++i) gradient[i] = by_mapped[i / 3] * mapped[i % 3];
        add(residual, gradient);
      });
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vector<float, kSize>& step) const {
      Mat3f change = Mat3f::identity();
      TIEPOINT_UNROLL
      for (int i = 0; i < kSize; ++i) change[i] += step[i];
      return normalized(change * homography);
    }
  };
};

/// cam_from_world, where `first` is a point.
struct AbsolutePoseEstimator {
  using Model = Affine<float>;
  static constexpr int kSampleSize = 3;
  static constexpr int kMostSolutions = 4;
  static constexpr int kConstraints = 2;

  template <class T, class Emit>
  TIEPOINT_INLINE static void solve(const Sample<T, 3>& sample, Emit emit) {
    solve_three_point(sample, emit);
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Affine<T>& pose, const Correspondence<T>& c) {
    return squared_deviation(pose.linear * c.first + pose.offset, c.second);
  }

  /// A turn about the world's origin, which lies among the points, and a shift.
  struct Chart {
    static constexpr int kSize = 6;
    Model pose;

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const Vec3<T> turned = pose.linear.cast<T>() * c.first;
      linearise_deviation(turned + pose.offset.cast<T>(), c.second,
                          [&](const T& residual, const Vec3<T>& by_shift) {
                            Vector<T, kSize> gradient;
                            gradient.set_block(0, 0, cross(turned, by_shift));
                            gradient.set_block(3, 0, by_shift);
                            add(residual, gradient);
                          });
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vector<float, kSize>& step) const {
      return {turned_by(pose.linear, step.block<3, 1>(0, 0)), pose.offset + step.block<3, 1>(3, 0)};
    }
  };
};

}  // namespace tiepoint
