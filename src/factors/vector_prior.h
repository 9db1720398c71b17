// The factor that pulls a vector toward a given value.
#pragma once

#include "graph/factor.h"

namespace tiepoint {

/// weight × (vector − value), coordinate by coordinate.
template <int N>
struct VectorPrior : graph::Joins<graph::VectorVariable<N>> {
  static constexpr int kResiduals = N;
  using Data = Matrix<double, N, 2>;  ///< The values, and the weights.

  template <class T>
  TIEPOINT_INLINE static Vector<T, N> residual(const Matrix<T, N, 2>& prior,
                                               const Vector<T, N>& vector) {
    Vector<T, N> result;
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) result[i] = (vector[i] - prior(i, 0)) * prior(i, 1);
    return result;
  }
};

}  // namespace tiepoint
