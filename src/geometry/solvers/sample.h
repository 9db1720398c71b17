// What minimal solvers have in common. Each is a template on the scalar without branches on its
// values, so that every SIMD lane or GPU thread solves a sample of its own. It calls
// `emit(model, is_valid)` for each place in its list of solutions.
#pragma once

#include "geometry/solvers/householder.h"
#include "tiepoint/detail/lanes.h"
#include "tiepoint/rotation.h"

namespace tiepoint {

/// A unit bearing, `second`, with what it shows: a unit bearing in another view, or a point.
template <class T>
struct Correspondence {
  Vec3<T> first, second;
};

template <class T, int N>
using Sample = Vector<Correspondence<T>, N>;

/// A 3 × 3 matrix with a column beside it, such as a rotation and a translation.
template <class T>
struct Affine {
  Mat3<T> linear;
  Vec3<T> offset;

  template <class U>
  [[nodiscard]] TIEPOINT_INLINE Affine<U> cast() const {
    return {linear.template cast<U>(), offset.template cast<U>()};
  }
};

/// a / b, to two units in the last place. On a GPU, exact division has a branch that keeps the
/// steps of a loop from overlapping.
template <class T>
TIEPOINT_INLINE T quick_quotient(const T& a, const T& b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

/// The model in one lane.
template <class T, int Rows, int Cols>
TIEPOINT_INLINE auto lane(const Matrix<T, Rows, Cols>& models, int index) {
  Matrix<decltype(lane(models[0], 0)), Rows, Cols> model;
  TIEPOINT_UNROLL
  for (int i = 0; i < Rows * Cols; ++i) model[i] = lane(models[i], index);
  return model;
}
template <class T>
TIEPOINT_INLINE auto lane(const Affine<T>& models, int index) {
  return Affine<decltype(lane(T(), 0))>{lane(models.linear, index), lane(models.offset, index)};
}

template <class T>
TIEPOINT_INLINE Mat3<T> from_rows(const Vec3<T>& a, const Vec3<T>& b, const Vec3<T>& c) {
  return {a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2]};
}

/// Rows that complete a unit vector to a right-handed frame, in which it is the last (Duff et al.,
/// "Building an orthonormal basis, revisited", 2017).
template <class T>
TIEPOINT_INLINE Mat3<T> frame_around(const Vec3<T>& n) {
  const T sign = select(n[2] < T(0), T(-1), T(1));
  const T a = T(-1) / (sign + n[2]);
  const T b = n[0] * n[1] * a;
  return from_rows<T>({T(1) + sign * n[0] * n[0] * a, sign * b, -sign * n[0]},
                      {b, sign + n[1] * n[1] * a, -n[1]}, n);
}

/// The unit e with eᵀ m = 0, for a matrix of rank two.
template <class T>
TIEPOINT_INLINE Vec3<T> left_null_vector(const Mat3<T>& m) {
  const Mat3<T> candidates = adjugate(m);
  Vec3<T> longest = candidates.row(0);
  TIEPOINT_UNROLL
  for (int row = 1; row < 3; ++row) {
    const auto is_longer = squared_norm(candidates.row(row)) > squared_norm(longest);
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) longest[i] = select(is_longer, candidates(row, i), longest[i]);
  }
  return normalized(longest);
}

/// One step from a matrix that is nearly a rotation to the nearest one; it squares the error.
template <class T>
TIEPOINT_INLINE Mat3<T> orthonormalized(const Mat3<T>& m) {
  return m * T(1.5) - m * (m.transposed() * m) * T(0.5);
}

/// The rotation, followed by a small turn.
TIEPOINT_INLINE Mat3f turned_by(const Mat3f& rotation, const Vec3f& axis_angle) {
  return orthonormalized(Rotation3<float>{1, axis_angle * 0.5F}.renormalized().matrix() * rotation);
}

/// A basis, one a column, of the row-major matrices M with secondᵀ M first = 0 for the sample.
template <class T, int N>
TIEPOINT_INLINE Matrix<T, 9, 9 - N> epipolar_basis(const Sample<T, N>& sample) {
  Matrix<T, 9, N> constraints;
  TIEPOINT_UNROLL
  for (int col = 0; col < N; ++col) {
    TIEPOINT_UNROLL
    for (int i = 0; i < 9; ++i) {
      constraints(i, col) = sample[col].second[i / 3] * sample[col].first[i % 3];
    }
  }
  return orthogonal_complement(constraints);
}

template <class T>
TIEPOINT_INLINE Mat3<T> unflattened(const Vector<T, 9>& v) {
  return {v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]};
}

}  // namespace tiepoint
