// The matrices F of rank two with secondᵀ F first = 0 for seven pairs of bearings: the roots of the
// cubic det(A + x B) on the pencil that the linear constraints leave.
#pragma once

#include "geometry/solvers/polynomial.h"
#include "geometry/solvers/sample.h"

namespace tiepoint {

/// Up to three solutions. Only those are valid for which all seven points can lie on the same side
/// of the cameras (Chum, Werner and Matas, 2004), which few random samples achieve.
template <class T, class Emit>
TIEPOINT_INLINE void solve_seven_point(const Sample<T, 7>& sample, Emit emit) {
  const Matrix<T, 9, 2> basis = epipolar_basis(sample);
  const Mat3<T> a = unflattened(basis.col(0));
  const Mat3<T> b = unflattened(basis.col(1));
  const RealRoots<T, 3> roots =
      real_roots(Vector<T, 4>{determinant(a), dot(adjugate(a).transposed(), b),
                              dot(adjugate(b).transposed(), a), determinant(b)});
  for (int root = 0; root < 3; ++root) {
    const Mat3<T> f = a + b * roots.places[root];
    const Mat3<T> sidedness = cross_matrix(left_null_vector(f)) * f;
    const auto side = [&](int i) { return dot(sample[i].second, sidedness * sample[i].first); };
    T least = side(0);
    T greatest = least;
    TIEPOINT_UNROLL
    for (int i = 1; i < 7; ++i) {
      const T each = side(i);
      least = min(least, each);
      greatest = max(greatest, each);
    }
    emit(f, roots.is_root[root] & ((least > T(0)) | (greatest < T(0))));
  }
}

}  // namespace tiepoint
