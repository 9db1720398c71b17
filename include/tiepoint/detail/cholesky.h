// Tiny symmetric positive definite systems, such as the normal equations of a few unknowns.
#pragma once

#include "tiepoint/matrix.h"

namespace tiepoint {

/// The factorisation L Lᵀ of a matrix, of which only the lower triangle is read.
template <class T, int N>
class Cholesky {
 public:
  TIEPOINT_INLINE explicit Cholesky(const Matrix<T, N, N>& matrix) : lower_(matrix) {
    TIEPOINT_UNROLL
    for (int col = 0; col < N; ++col) {
      TIEPOINT_UNROLL
      for (int row = col; row < N; ++row) {
        T rest = lower_(row, col);
        TIEPOINT_UNROLL
        for (int k = 0; k < col; ++k) rest -= lower_(row, k) * lower_(col, k);
        lower_(row, col) = row == col ? T(1) / sqrt(rest) : rest * lower_(col, col);
      }
    }
  }

  /// Whether the matrix was positive definite. A failed pivot spoils all later ones.
  [[nodiscard]] TIEPOINT_INLINE auto succeeded() const {
    return lower_(N - 1, N - 1) * T(0) == T(0);
  }

  /// L⁻¹ b
  [[nodiscard]] TIEPOINT_INLINE Vector<T, N> solve_lower(Vector<T, N> b) const {
    TIEPOINT_UNROLL
    for (int row = 0; row < N; ++row) {
      TIEPOINT_UNROLL
      for (int k = 0; k < row; ++k) b[row] -= lower_(row, k) * b[k];
      b[row] *= lower_(row, row);
    }
    return b;
  }

  /// L⁻ᵀ b
  [[nodiscard]] TIEPOINT_INLINE Vector<T, N> solve_upper(Vector<T, N> b) const {
    TIEPOINT_UNROLL
    for (int row = N - 1; row >= 0; --row) {
      TIEPOINT_UNROLL
      for (int k = row + 1; k < N; ++k) b[row] -= lower_(k, row) * b[k];
      b[row] *= lower_(row, row);
    }
    return b;
  }

  [[nodiscard]] TIEPOINT_INLINE Vector<T, N> solve(const Vector<T, N>& b) const {
    return solve_upper(solve_lower(b));
  }

 private:
  Matrix<T, N, N> lower_;  // With reciprocals on the diagonal.
};

}  // namespace tiepoint
