// Elimination by reflections, which is stable without pivoting and so has no branch.
#pragma once

#include "tiepoint/matrix.h"

namespace tiepoint {

/// Reflects the rows from `pivot` on of column `col` of `target` in the mirror that
/// triangularise() left in column `pivot` of `mirrors`.
template <class T, int Rows, int Cols, int TargetCols>
TIEPOINT_INLINE void reflect(const Matrix<T, Rows, Cols>& mirrors, int pivot,
                             Matrix<T, Rows, TargetCols>& target, int col) {
  T along(0);
  for (int row = pivot; row < Rows; ++row) along += mirrors(row, pivot) * target(row, col);
  for (int row = pivot; row < Rows; ++row) target(row, col) -= mirrors(row, pivot) * along;
}

/// Factorises a = Q R in place. Returns R's diagonal and leaves the rest of R above it; on and
/// below it stand the normals of the mirrors whose product is Q, each of length √2.
template <class T, int Rows, int Cols, int Pivots = min(Rows, Cols)>
TIEPOINT_INLINE Vector<T, Pivots> triangularise(Matrix<T, Rows, Cols>& a) {
  Vector<T, Pivots> diagonal;
  TIEPOINT_UNROLL
  for (int pivot = 0; pivot < Pivots; ++pivot) {
    T length2(1e-30);
    for (int row = pivot; row < Rows; ++row) length2 += square(a(row, pivot));
    const T length = sqrt(length2);
    diagonal[pivot] = select(a(pivot, pivot) < T(0), length, -length);
    const T scale = T(1) / sqrt(length2 - diagonal[pivot] * a(pivot, pivot));
    a(pivot, pivot) -= diagonal[pivot];
    for (int row = pivot; row < Rows; ++row) a(row, pivot) *= scale;
    for (int col = pivot + 1; col < Cols; ++col) reflect(a, pivot, a, col);
  }
  return diagonal;
}

/// Orthonormal columns that are orthogonal to those of `a`. They are turned away from the axes, so
/// that a solution with many zeros has no zero coordinate among them.
template <class T, int Rows, int Cols>
TIEPOINT_INLINE Matrix<T, Rows, Rows - Cols> orthogonal_complement(Matrix<T, Rows, Cols> a) {
  constexpr int kFree = Rows - Cols;
  triangularise(a);
  Vector<float, kFree> askew;
  for (int i = 0; i < kFree; ++i) askew[i] = 1 + 0.37F * static_cast<float>(i * i);
  const auto turned = Matrix<float, kFree, kFree>::identity() -
                      askew * askew.transposed() * (2 / squared_norm(askew));
  Matrix<T, Rows, kFree> basis{};
  basis.set_block(Cols, 0, turned.template cast<T>());
  TIEPOINT_UNROLL
  for (int pivot = Cols - 1; pivot >= 0; --pivot) {
    for (int col = 0; col < kFree; ++col) reflect(a, pivot, basis, col);
  }
  return basis;
}

}  // namespace tiepoint
