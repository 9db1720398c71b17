// Polynomials in one variable, as vectors of coefficients from the constant up.
#pragma once

#include "tiepoint/matrix.h"

namespace tiepoint {

template <class T, int M, int N>
TIEPOINT_INLINE Vector<T, M + N - 1> convolve(const Vector<T, M>& a, const Vector<T, N>& b) {
  Vector<T, M + N - 1> product{};
  TIEPOINT_UNROLL
  for (int i = 0; i < M; ++i) {
    TIEPOINT_UNROLL
    for (int j = 0; j < N; ++j) product[i + j] += a[i] * b[j];
  }
  return product;
}

template <class T, int N>
TIEPOINT_INLINE T value_at(const Vector<T, N>& polynomial, const T& x) {
  T value = polynomial[N - 1];
  TIEPOINT_UNROLL
  for (int i = N - 2; i >= 0; --i) value = value * x + polynomial[i];
  return value;
}

/// Solvers choose unknowns of about unit size, and give up the rare root beyond this.
inline constexpr float kLargestRoot = 128;

template <class T, int Degree>
struct RealRoots {
  Vector<T, Degree> places;  ///< Rising. Those that are no roots keep the order too.
  decltype(T() < T()) is_root[Degree];
};

/// The roots at which the sign changes. Those of the derivative cut the line into pieces with at
/// most one each; it is the same work for every polynomial, which suits lanes and warps.
template <class T, int N>
TIEPOINT_INLINE RealRoots<T, N - 1> real_roots(const Vector<T, N>& p) {
  constexpr int kDegree = N - 1;
  const T limit(kLargestRoot);
  RealRoots<T, kDegree> roots;
  // In this order of arguments, a NaN becomes `low`.
  const auto clamp = [](const T& x, const T& low, const T& high) { return min(high, max(low, x)); };
  if constexpr (kDegree == 2) {
    const T discriminant = p[1] * p[1] - T(4) * p[0] * p[2];
    const T root = sqrt(max(T(0), discriminant));
    const T q = T(-0.5) * (p[1] + select(p[1] < T(0), -root, root));
    const T one = clamp(q / p[2], -limit, limit);
    const T other = clamp(p[0] / q, -limit, limit);
    roots.places = {min(one, other), max(one, other)};
    for (int i = 0; i < 2; ++i) {
      roots.is_root[i] = (discriminant > T(0)) & (abs(roots.places[i]) < limit);
    }
  } else {
    constexpr int kBisections = 13;
    constexpr int kNewtonSteps = 2;
    Vector<T, kDegree> slope;
    for (int i = 0; i < kDegree; ++i) slope[i] = p[i + 1] * T(i + 1);
    Vector<T, N> ends;
    ends[0] = -limit;
    ends.set_block(1, 0, real_roots(slope).places);
    ends[kDegree] = limit;

    Vector<T, N> signs;
    for (int i = 0; i < N; ++i) signs[i] = select(value_at(p, ends[i]) < T(0), T(-1), T(1));
    Vector<T, kDegree> low = ends.template block<kDegree, 1>(0, 0);
    Vector<T, kDegree> width = ends.template block<kDegree, 1>(1, 0) - low;
    for (int step = 0; step < kBisections; ++step) {
      for (int i = 0; i < kDegree; ++i) {
        width[i] *= T(0.5);
        const T middle = low[i] + width[i];
        low[i] = select(value_at(p, middle) * signs[i] > T(0), middle, low[i]);
      }
    }
    roots.places = low + width * T(0.5);
    for (int step = 0; step < kNewtonSteps; ++step) {
      for (int i = 0; i < kDegree; ++i) {
        T& x = roots.places[i];
        x = clamp(x - value_at(p, x) / value_at(slope, x), low[i], low[i] + width[i]);
      }
    }
    for (int i = 0; i < kDegree; ++i) roots.is_root[i] = signs[i] != signs[i + 1];
  }
  return roots;
}

}  // namespace tiepoint
