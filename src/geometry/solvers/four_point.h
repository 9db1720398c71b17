// The homography H with H first ∝ second for four pairs of bearings, no three of which lie in a
// plane: the change from the projective basis of one view to that of the other.
#pragma once

#include "geometry/solvers/sample.h"

namespace tiepoint {

/// One solution, valid if all four factors of proportion are positive.
template <class T, class Emit>
TIEPOINT_INLINE void solve_four_point(const Sample<T, 4>& sample, Emit emit) {
  const Mat3<T> from = from_rows(sample[0].first, sample[1].first, sample[2].first).transposed();
  const Mat3<T> to = from_rows(sample[0].second, sample[1].second, sample[2].second).transposed();
  const Mat3<T> to_basis = adjugate(from) / determinant(from);
  const Vec3<T> before = to_basis * sample[3].first;
  const Vec3<T> after = adjugate(to) * sample[3].second / determinant(to);
  const Vec3<T> factors{after[0] / before[0], after[1] / before[1], after[2] / before[2]};
  const Mat3<T> scaled = from_rows(to_basis.row(0) * factors[0], to_basis.row(1) * factors[1],
                                   to_basis.row(2) * factors[2]);
  emit(to * scaled, (factors[0] > T(0)) & (factors[1] > T(0)) & (factors[2] > T(0)));
}

}  // namespace tiepoint
