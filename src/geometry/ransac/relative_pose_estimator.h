// The estimator (see ransac.h) of second_from_first with a baseline of length 1.
#pragma once

#include "geometry/ransac/correspondences.h"
#include "geometry/ransac/epipolar_estimators.h"
#include "geometry/solvers/five_point.h"
#include "tiepoint/detail/cholesky.h"

namespace tiepoint {

/// Rays that meet ahead of both cameras have Sampson's error. Others have the error of the best
/// point at infinity, so that the side counts where the parallax shows it, and only there.
struct RelativePoseEstimator {
  using Model = Affine<float>;
  static constexpr int kSampleSize = 5;
  static constexpr int kMostSolutions = 10;
  static constexpr int kConstraints = 1;

  /// A match in the second camera's axes.
  template <class T>
  struct Rays {
    Vec3<T> first, second, baseline;

    TIEPOINT_INLINE Rays(const Affine<T>& pose, const Correspondence<T>& c)
        : first(pose.linear * c.first), second(c.second), baseline(pose.offset) {}

    [[nodiscard]] TIEPOINT_INLINE EpipolarError<T> error() const {
      return {{first, second}, cross(second, baseline), cross(baseline, first)};
    }
    [[nodiscard]] TIEPOINT_INLINE T squared_chord() const { return squared_norm(second - first); }
    /// The sum of the two depths exceeds their difference.
    [[nodiscard]] TIEPOINT_INLINE auto meet_ahead() const {
      return (T(4) - squared_chord()) * dot(second - first, baseline) >
             squared_chord() * abs(dot(second + first, baseline));
    }
  };

  template <class T, class Emit>
  TIEPOINT_INLINE static void solve(const Sample<T, 5>& sample, Emit emit) {
    solve_five_point(sample, [&](const Affine<T>& pose, auto is_valid) {
      // Rays that part by more than any noise rule a solution out before it is scored.
      constexpr float kMostDivergence = 0.02F;
      TIEPOINT_NO_UNROLL
      for (int i = 0; i < 5; ++i) {
        const Rays<T> rays(pose, sample[i]);
        is_valid &= rays.meet_ahead() | (rays.squared_chord() < T(square(kMostDivergence)));
      }
      emit(pose, is_valid);
    });
  }

  template <class T>
  TIEPOINT_INLINE static T squared_error(const Affine<T>& pose, const Correspondence<T>& c) {
    const Rays<T> rays(pose, c);
    return select(rays.meet_ahead(), rays.error().squared(), rays.squared_chord() * T(0.5));
  }

  class Chart {
   public:
    static constexpr int kSize = 5;

    TIEPOINT_INLINE explicit Chart(const Model& pose)
        : pose_(pose), tangents_(frame_around(pose.offset).block<2, 3>(0, 0)) {}

    template <class T, class Add>
    TIEPOINT_INLINE void linearise(const Correspondence<T>& c, Add add) const {
      const Rays<T> rays(pose_.cast<T>(), c);
      const EpipolarError<T> error = rays.error();
      const auto [a, b] = error.gradient();
      const T ahead = select(rays.meet_ahead(), T(1), T(0));
      const Vec3<T> by_turn = cross(a, cross(b, rays.baseline));
      const Vec2<T> by_shift = tangents_.cast<T>() * cross(a, b) * ahead;
      add(error.residual(),
          Vector<T, kSize>{by_turn[0], by_turn[1], by_turn[2], by_shift[0], by_shift[1]});

      // A point at infinity also has an error within the epipolar plane.
      const Vec3<T> normal = cross(rays.baseline, rays.first);
      const Vec3<T> axis = normal * ((T(1) - ahead) / sqrt(T(2) * squared_norm(normal) + T(1e-20)));
      add(dot(axis, cross(rays.second, rays.first)),
          Vector<T, kSize>{axis[0], axis[1], axis[2], T(0), T(0)});
    }

    [[nodiscard]] TIEPOINT_INLINE Model moved(const Vector<float, kSize>& step) const {
      return {turned_by(pose_.linear, step.block<3, 1>(0, 0)),
              normalized(pose_.offset + tangents_.transposed() * step.block<2, 1>(3, 0))};
    }

   private:
    Model pose_;
    Matrix<float, 2, 3> tangents_;
  };

  /// The other pose that maps the plane nearest to the inliers in the same way. For a flat scene
  /// the two fit almost equally well, and only refining both tells which is right.
  template <class Group>
  TIEPOINT_INLINE static Model rival(Group& group, const Model& pose, const Correspondences& data,
                                     float max_error) {
    using T = Wide<float, Group::kLanes>;
    // Fits the inverse depth, plane · first, so that second × (R first + t / depth) is least.
    Matrix<T, 3, 5> sums{};
    group.for_each_pack(0, data.count, [&](auto pack) {
      const Correspondence<T> c = data[pack];
      const Rays<T> rays(pose.cast<T>(), c);
      const T weight =
          pack.keep(select(squared_error(pose.cast<T>(), c) < T(square(max_error)), T(1), T(0)));
      const Vec3<T> lever = cross(c.second, rays.baseline);
      const Vec3<T> moment = c.first * squared_norm(lever);
      sums += c.first * weight *
              Matrix<T, 1, 5>{moment[0], moment[1], moment[2],
                              dot(lever, cross(rays.first, c.second)), T(1)};
    });
    Matrix<float, 3, 5> totals;
    TIEPOINT_UNROLL
    for (int i = 0; i < totals.kSize; ++i) totals[i] = group.sum(sums[i]);
    const Vec3f plane = Cholesky<float, 3>(totals.block<3, 3>(0, 0)).solve(totals.col(3));

    // Hᵀ H − I = n pᵀ + p nᵀ, so H is a rotation on the vectors across p as on those across n.
    const Mat3f homography = pose.linear + pose.offset * plane.transposed();
    Vec3f other = normalized(pose.linear.transposed() * pose.offset + plane * 0.5F);
    if (dot(other, totals.col(4)) < 0) other = -other;
    const Mat3f frame = frame_around(other);
    const Vec3f u = homography * frame.row(0);
    const Vec3f v = homography * frame.row(1);
    const Mat3f rotation = from_rows(u, v, cross(u, v)).transposed() * frame;
    return {rotation, normalized((homography - rotation) * other)};
  }
};

}  // namespace tiepoint
