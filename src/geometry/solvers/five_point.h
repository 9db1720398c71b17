// The relative poses with secondᵀ [t]ₓ R first = 0 for five pairs of bearings (Nistér, "An
// efficient solution to the five-point relative pose problem", 2004).
//
// The linear constraints leave E = x X + y Y + z Z + w W. That E is essential is ten cubics in
// those unknowns; with w = 1, elimination leaves a polynomial of degree ten in z.
#pragma once

#include "geometry/solvers/polynomial.h"
#include "geometry/solvers/sample.h"

namespace tiepoint {
namespace five_point {

/// The place of the monomial of unknowns i ≤ j among the ten quadratic ones.
TIEPOINT_INLINE constexpr int monomial(int i, int j) { return j * (j + 1) / 2 + i; }

/// The same for the cubic ones, whose order is
/// x³ x²y xy² y³ | x²z xyz y²z | x² xy y² | xz² yz² z³ | xz yz z² | x y z | 1.
TIEPOINT_INLINE constexpr int monomial(int i, int j, int k) {
  const int place = k * (k + 1) * (k + 2) / 6 + monomial(i, j);
  if (place < 7 || place > 12) return place;
  return place < 10 ? place + 3 : place - 3;
}

template <class T>
TIEPOINT_INLINE void add_product(const Vector<T, 4>& a, const Vector<T, 4>& b, Vector<T, 10>& sum) {
  TIEPOINT_UNROLL
  for (int each = 0; each < 16; ++each) {
    const int i = each / 4;
    const int j = each % 4;
    sum[monomial(min(i, j), max(i, j))] += a[i] * b[j];
  }
}

template <class T>
TIEPOINT_INLINE void add_product(const Vector<T, 10>& a, const Vector<T, 4>& b,
                                 Vector<T, 20>& sum) {
  TIEPOINT_UNROLL
  for (int each = 0; each < 16; ++each) {
    const int i = each / 4;
    const int j = each % 4;
    if (i > j) continue;
    TIEPOINT_UNROLL
    for (int k = 0; k < 4; ++k) {
      sum[monomial(min(i, k), min(max(i, k), j), max(j, k))] += a[monomial(i, j)] * b[k];
    }
  }
}

/// The coefficients of (E Eᵀ − ½ trace(E Eᵀ)) E = 0 and det E = 0, one equation a row.
template <class T>
TIEPOINT_INLINE Matrix<T, 10, 20> cubics(const Matrix<T, 9, 4>& basis) {
  const auto e = [&](int row, int col) { return basis.row(row * 3 + col); };
  // Three quadratics for each row of the first factor, and the cofactors of E's first column.
  Vector<T, 10> factors[4][3];
  Vector<T, 10> trace{};
  TIEPOINT_NO_UNROLL
  for (int each = 0; each < 9; ++each) {
    const int row = each / 3;
    const int col = each % 3;
    if (col > row) continue;
    Vector<T, 10> sum{};
    for (int k = 0; k < 3; ++k) add_product(e(row, k), e(col, k), sum);
    factors[row][col] = factors[col][row] = sum;
    if (row == col) trace += sum;
  }
  TIEPOINT_NO_UNROLL
  for (int i = 0; i < 3; ++i) {
    factors[i][i] -= trace * T(0.5);
    Vector<T, 10> cofactor{};
    add_product(e((i + 1) % 3, 1), e((i + 2) % 3, 2), cofactor);
    add_product(-e((i + 1) % 3, 2), e((i + 2) % 3, 1), cofactor);
    factors[3][i] = cofactor;
  }
  Matrix<T, 10, 20> equations;
  TIEPOINT_NO_UNROLL
  for (int row = 0; row < 10; ++row) {
    Vector<T, 20> sum{};
    TIEPOINT_NO_UNROLL
    for (int k = 0; k < 3; ++k) add_product(factors[row / 3][k], e(k, row % 3), sum);
    equations.set_block(row, 0, sum.transposed());
  }
  return equations;
}

/// x(z) · x + y(z) · y + one(z) = 0
template <class T>
struct EquationInZ {
  Vector<T, 4> x, y;
  Vector<T, 5> one;

  [[nodiscard]] TIEPOINT_INLINE Vec3<T> at(const T& z) const {
    return {value_at(x, z), value_at(y, z), value_at(one, z)};
  }
};

/// Solves for the first ten monomials, and subtracts z times x², xy and y² from x²z, xyz and y²z.
template <class T>
TIEPOINT_INLINE Vector<EquationInZ<T>, 3> eliminate(Matrix<T, 10, 20> m) {
  const Vector<T, 10> diagonal = triangularise(m);
  for (int row = 9; row >= 4; --row) {
    const T inverse = T(1) / diagonal[row];
    TIEPOINT_NO_UNROLL
    for (int col = 10; col < 20; ++col) {
      for (int k = row + 1; k < 10; ++k) m(row, col) -= m(row, k) * m(k, col);
      m(row, col) *= inverse;
    }
  }
  Vector<EquationInZ<T>, 3> equations;
  for (int i = 0; i < 3; ++i) {
    const T* a = &m(4 + i, 10);
    const T* b = &m(7 + i, 10);
    equations[i] = {{a[6], a[3] - b[6], a[0] - b[3], -b[0]},
                    {a[7], a[4] - b[7], a[1] - b[4], -b[1]},
                    {a[9], a[8] - b[9], a[5] - b[8], a[2] - b[5], -b[2]}};
  }
  return equations;
}

/// Of the four poses of an essential matrix (Horn, 1990), the one that has the sample ahead.
template <class T>
TIEPOINT_INLINE Affine<T> pose_ahead(Mat3<T> essential, const Sample<T, 5>& sample) {
  essential *= sqrt(T(2) / squared_norm(essential));
  const Vec3<T> t = left_null_vector(essential);
  const Mat3<T> turn = cross_matrix(t) * essential;
  // The two rotations put a ray on opposite sides of the baseline, within its epipolar plane.
  T side(0);
  for (int i = 0; i < 5; ++i) side += dot(sample[i].second, turn * sample[i].first);
  const Mat3<T> rotation =
      orthonormalized(adjugate(essential).transposed() + turn * select(side < T(0), T(-1), T(1)));
  T flow(0);
  for (int i = 0; i < 5; ++i) flow += dot(sample[i].second - rotation * sample[i].first, t);
  return {rotation, t * select(flow < T(0), T(-1), T(1))};
}

}  // namespace five_point

/// Up to ten solutions, with translations of length 1.
template <class T, class Emit>
TIEPOINT_INLINE void solve_five_point(const Sample<T, 5>& sample, Emit emit) {
  const Matrix<T, 9, 4> basis = epipolar_basis(sample);
  const auto equations = five_point::eliminate(five_point::cubics(basis));
  Vector<T, 11> in_z{};
  TIEPOINT_NO_UNROLL
  for (int i = 0; i < 3; ++i) {
    const auto& a = equations[(i + 1) % 3];
    const auto& b = equations[(i + 2) % 3];
    in_z += convolve(convolve(a.x, b.y) - convolve(a.y, b.x), equations[i].one);
  }
  T largest(0);
  for (int i = 0; i < 11; ++i) largest = max(largest, abs(in_z[i]));
  const RealRoots<T, 10> roots = real_roots(in_z / largest);

  TIEPOINT_NO_UNROLL
  for (int root = 0; root < 10; ++root) {
    if (!any(roots.is_root[root])) continue;
    const T z = roots.places[root];
    const Mat3<T> at_z = from_rows(equations[0].at(z), equations[1].at(z), equations[2].at(z));
    const Vec3<T> xyw = left_null_vector(at_z.transposed() / norm(at_z));
    const Mat3<T> essential = unflattened(basis * Vector<T, 4>{xyw[0], xyw[1], z * xyw[2], xyw[2]});
    emit(five_point::pose_ahead(essential, sample), roots.is_root[root]);
  }
}

}  // namespace tiepoint
