// Eigenvalues and eigenvectors of tiny symmetric matrices.
#pragma once

#include "tiepoint/matrix.h"

namespace tiepoint {

template <int N>
struct SymmetricEigen {
  Vector<double, N> values;      ///< In no order.
  Matrix<double, N, N> vectors;  ///< Orthonormal rows, one for each value.
};

/// By Jacobi's rotations, which keep small eigenvalues accurate beside large ones.
template <int N>
SymmetricEigen<N> symmetric_eigen(Matrix<double, N, N> matrix) {
  constexpr int kMostSweeps = 30;
  SymmetricEigen<N> result{{}, Matrix<double, N, N>::identity()};
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && has_turned; ++sweep) {
    has_turned = false;
    for (int p = 0; p < N; ++p) {
      for (int q = p + 1; q < N; ++q) {
        if (square(matrix(p, q)) <= 1e-30 * abs(matrix(p, p) * matrix(q, q))) continue;
        has_turned = true;
        const double ratio = (matrix(q, q) - matrix(p, p)) / (2 * matrix(p, q));
        const double tangent = std::copysign(1.0, ratio) / (abs(ratio) + sqrt(1 + square(ratio)));
        const double cosine = 1 / sqrt(1 + square(tangent));
        const auto turn = [&](double& a, double& b) {
          const double first = cosine * (a - tangent * b);
          b = cosine * (tangent * a + b);
          a = first;
        };
        for (int k = 0; k < N; ++k) turn(matrix(p, k), matrix(q, k));
        for (int k = 0; k < N; ++k) turn(matrix(k, p), matrix(k, q));
        for (int k = 0; k < N; ++k) turn(result.vectors(p, k), result.vectors(q, k));
        matrix(p, q) = matrix(q, p) = 0;
      }
    }
  }
  for (int i = 0; i < N; ++i) result.values[i] = matrix(i, i);
  return result;
}

}  // namespace tiepoint
