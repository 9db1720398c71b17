// Rotations in space, SO(3).
#pragma once

#include "tiepoint/matrix.h"

namespace tiepoint {

/// A unit Hamilton quaternion w + v; the identity by default.
template <class T>
struct Rotation3 {
  T w = T(1);
  Vec3<T> v{};

  /// The turn by |axis_angle| radians about its direction. Its derivatives are exact at zero.
  TIEPOINT_INLINE static Rotation3 exp(const Vec3<T>& axis_angle) {
    const T angle2 = squared_norm(axis_angle);
    const auto tiny = angle2 < T(kSeriesBelow);
    const T angle = sqrt(select(tiny, T(1), angle2));
    const T half = angle * T(0.5);
    return {select(tiny, T(1) - angle2 * T(1.0 / 8), cos(half)),
            axis_angle * select(tiny, T(0.5) - angle2 * T(1.0 / 48), sin(half) / angle)};
  }

  /// The inverse of exp(), with an angle of at most π.
  [[nodiscard]] TIEPOINT_INLINE Vec3<T> log() const {
    const T sine2 = squared_norm(v);
    const auto tiny = sine2 < T(kSeriesBelow);
    const T sine = sqrt(select(tiny, T(1), sine2));
    const T twice_sign = select(w < T(0), T(-2), T(2));
    return v * (twice_sign * select(tiny, T(1) + sine2 * T(1.0 / 6), atan2(sine, abs(w)) / sine));
  }

  /// From a matrix that is a rotation up to rounding.
  TIEPOINT_HD static Rotation3 from_matrix(const Mat3<T>& m) {
    // Each row is the quaternion times four times one of its entries: take the largest.
    const T trace = m(0, 0) + m(1, 1) + m(2, 2);
    const Vec3<T> skew{m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1)};
    Rotation3 best{T(1) + trace, skew};
    T largest = best.w;
    TIEPOINT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      Rotation3 candidate{skew[axis], m.row(axis) + m.col(axis)};
      candidate.v[axis] += T(1) - trace;
      if (candidate.v[axis] > largest) {
        largest = candidate.v[axis];
        best = candidate;
      }
    }
    return best.renormalized();
  }

  [[nodiscard]] TIEPOINT_INLINE Mat3<T> matrix() const {
    const Vec3<T> d = v + v;
    const T xx = d[0] * v[0], yy = d[1] * v[1], zz = d[2] * v[2];
    const T xy = d[0] * v[1], xz = d[0] * v[2], yz = d[1] * v[2];
    const T wx = d[0] * w, wy = d[1] * w, wz = d[2] * w;
    return {T(1) - yy - zz, xy - wz, xz + wy, xy + wz,       T(1) - xx - zz,
            yz - wx,        xz - wy, yz + wx, T(1) - xx - yy};
  }

  [[nodiscard]] TIEPOINT_INLINE Rotation3 inverse() const { return {w, -v}; }

  /// Undoes the drift of the norm that a long chain of products causes.
  [[nodiscard]] TIEPOINT_INLINE Rotation3 renormalized() const {
    const T scale = T(1) / sqrt(w * w + squared_norm(v));
    return {w * scale, v * scale};
  }

  template <class U>
  [[nodiscard]] TIEPOINT_INLINE Rotation3<U> cast() const {
    return {U(w), v.template cast<U>()};
  }

  TIEPOINT_INLINE friend Rotation3 operator*(const Rotation3& a, const Rotation3& b) {
    return {a.w * b.w - dot(a.v, b.v), b.v * a.w + a.v * b.w + cross(a.v, b.v)};
  }

  TIEPOINT_INLINE friend Vec3<T> operator*(const Rotation3& r, const Vec3<T>& point) {
    const Vec3<T> twice = cross(r.v + r.v, point);
    return point + twice * r.w + cross(r.v, twice);
  }

 private:
  /// Below this squared angle, two terms of a series are exact in double precision.
  static constexpr double kSeriesBelow = 1e-8;
};

using Rotation = Rotation3<double>;

}  // namespace tiepoint
