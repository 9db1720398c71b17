// P3P: the poses with R first + t ∝ second for three points that are not on a line.
//
// The law of cosines in the three triangles at the camera gives a quartic (Grunert, 1841). Here its
// unknown is the relative difference of two depths over the angle between their rays, and angles
// enter as chords, so that single precision suffices for narrow views too.
#pragma once

#include "geometry/solvers/polynomial.h"
#include "geometry/solvers/sample.h"

namespace tiepoint {

/// Rows of an orthonormal frame that moves with the triangle whose edges from one corner are given.
template <class T>
TIEPOINT_INLINE Mat3<T> triangle_frame(const Vec3<T>& edge, const Vec3<T>& other_edge) {
  const Vec3<T> along = normalized(edge);
  const Vec3<T> normal = normalized(cross(along, other_edge));
  return from_rows(along, cross(normal, along), normal);
}

/// Up to four solutions, valid if the points lie ahead.
template <class T, class Emit>
TIEPOINT_INLINE void solve_three_point(const Sample<T, 3>& sample, Emit emit) {
  const Vec3<T> edge1 = sample[1].first - sample[0].first;
  const Vec3<T> edge2 = sample[2].first - sample[0].first;
  const Vec3<T> chord1 = sample[1].second - sample[0].second;
  const Vec3<T> chord2 = sample[2].second - sample[0].second;
  // Squares of the other two sides of each triangle, in units of the first.
  const T side2 = squared_norm(edge2) / squared_norm(edge1);
  const T side3 = squared_norm(edge2 - edge1) / squared_norm(edge1);
  const T s = norm(chord1);
  const T q2 = squared_norm(chord2) / square(s);
  const T q3 = squared_norm(chord2 - chord1) / square(s);

  // With depths d, d (1 + s x) and d (1 + s y), the first side is d s √f(x), and the others give
  // y² + s q2 y + rest(x) = 0 and y = numerator(x) / denominator(x).
  const Vec3<T> f{T(1), s, T(1)};
  const Vec3<T> rest = Vec3<T>{q2, T(0), T(0)} - f * side2;
  const Vec3<T> numerator = Vec3<T>{q3 - q2, s * q3, T(1)} + f * (side2 - side3);
  const Vec2<T> denominator{s * (q2 - q3), T(2) - square(s) * q3};
  const Vec3<T> shifted = numerator + Vec3<T>{denominator[0], denominator[1], T(0)} * (s * q2);
  const RealRoots<T, 4> roots =
      real_roots(convolve(numerator, shifted) + convolve(rest, convolve(denominator, denominator)));

  const Mat3<T> world_frame = triangle_frame(edge1, edge2);
  for (int root = 0; root < 4; ++root) {
    const T x = roots.places[root];
    const T farther1 = s * x;
    const T farther2 = s * value_at(numerator, x) / value_at(denominator, x);
    const auto is_valid = roots.is_root[root] & (farther1 > T(-1)) & (farther2 > T(-1));
    if (!any(is_valid)) continue;
    const T depth = sqrt(squared_norm(edge1) / value_at(f, x)) / s;
    const Mat3<T> camera_frame =
        triangle_frame(chord1 + sample[1].second * farther1, chord2 + sample[2].second * farther2);
    const Mat3<T> rotation = camera_frame.transposed() * world_frame;
    emit(Affine<T>{rotation, sample[0].second * depth - rotation * sample[0].first}, is_valid);
  }
}

}  // namespace tiepoint
