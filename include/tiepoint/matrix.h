// Small fixed-size matrices for kernels: row-major, tightly packed, and laid out the same by every
// compiler.
#pragma once

#include <type_traits>

#include "tiepoint/scalar.h"

namespace tiepoint {

/// An aggregate: `Vec3d{1, 2, 3}` lists its entries, and `Mat3d{}` is zero.
template <class T, int Rows, int Cols>
struct Matrix {
  static constexpr int kSize = Rows * Cols;
  T entries[kSize];

  TIEPOINT_INLINE constexpr T& operator[](int i) { return entries[i]; }
  TIEPOINT_INLINE constexpr const T& operator[](int i) const { return entries[i]; }
  TIEPOINT_INLINE constexpr T& operator()(int row, int col) { return entries[row * Cols + col]; }
  TIEPOINT_INLINE constexpr const T& operator()(int row, int col) const {
    return entries[row * Cols + col];
  }

  TIEPOINT_INLINE static Matrix identity() {
    Matrix result{};
    constexpr int kDiagonal = min(Rows, Cols);
    TIEPOINT_UNROLL
    for (int i = 0; i < kDiagonal; ++i) result(i, i) = T(1);
    return result;
  }

  template <class U>
  [[nodiscard]] TIEPOINT_INLINE Matrix<U, Rows, Cols> cast() const {
    Matrix<U, Rows, Cols> result;
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) result[i] = U(entries[i]);
    return result;
  }

  [[nodiscard]] TIEPOINT_INLINE Matrix<T, Cols, Rows> transposed() const {
    Matrix<T, Cols, Rows> result;
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) result(i % Cols, i / Cols) = entries[i];
    return result;
  }

  /// The R × C entries whose top left one is (row, col).
  template <int R, int C>
  [[nodiscard]] TIEPOINT_INLINE Matrix<T, R, C> block(int row, int col) const {
    Matrix<T, R, C> result;
    TIEPOINT_UNROLL
    for (int i = 0; i < R * C; ++i) result[i] = (*this)(row + i / C, col + i % C);
    return result;
  }

  template <int R, int C>
  TIEPOINT_INLINE void set_block(int row, int col, const Matrix<T, R, C>& values) {
    TIEPOINT_UNROLL
    for (int i = 0; i < R * C; ++i) (*this)(row + i / C, col + i % C) = values[i];
  }

  /// A row, as a column vector.
  [[nodiscard]] TIEPOINT_INLINE Matrix<T, Cols, 1> row(int i) const {
    return block<1, Cols>(i, 0).transposed();
  }
  [[nodiscard]] TIEPOINT_INLINE Matrix<T, Rows, 1> col(int i) const { return block<Rows, 1>(0, i); }

  TIEPOINT_INLINE Matrix& operator+=(const Matrix& other) {
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) entries[i] += other[i];
    return *this;
  }
  TIEPOINT_INLINE Matrix& operator-=(const Matrix& other) {
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) entries[i] -= other[i];
    return *this;
  }
  TIEPOINT_INLINE Matrix& operator*=(const T& factor) {
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) entries[i] *= factor;
    return *this;
  }

  TIEPOINT_INLINE friend Matrix operator+(Matrix a, const Matrix& b) { return a += b; }
  TIEPOINT_INLINE friend Matrix operator-(Matrix a, const Matrix& b) { return a -= b; }
  TIEPOINT_INLINE friend Matrix operator*(Matrix a, const T& factor) { return a *= factor; }
  TIEPOINT_INLINE friend Matrix operator*(const T& factor, Matrix a) { return a *= factor; }
  TIEPOINT_INLINE friend Matrix operator/(Matrix a, const T& divisor) {
    return a *= T(1) / divisor;
  }
  TIEPOINT_INLINE friend Matrix operator-(Matrix a) {
    TIEPOINT_UNROLL
    for (int i = 0; i < kSize; ++i) a[i] = -a[i];
    return a;
  }
};

template <class T, int N>
using Vector = Matrix<T, N, 1>;
template <class T>
using Vec2 = Vector<T, 2>;
template <class T>
using Vec3 = Vector<T, 3>;
template <class T>
using Mat3 = Matrix<T, 3, 3>;
using Vec2f = Vec2<float>;
using Vec2d = Vec2<double>;
using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;
using Mat3f = Mat3<float>;
using Mat3d = Mat3<double>;

template <class T, int Rows, int Inner, int Cols>
TIEPOINT_INLINE Matrix<T, Rows, Cols> operator*(const Matrix<T, Rows, Inner>& a,
                                                const Matrix<T, Inner, Cols>& b) {
  Matrix<T, Rows, Cols> product;
  TIEPOINT_UNROLL
  for (int row = 0; row < Rows; ++row) {
    TIEPOINT_UNROLL
    for (int col = 0; col < Cols; ++col) {
      T sum = a(row, 0) * b(0, col);
      TIEPOINT_UNROLL
      for (int k = 1; k < Inner; ++k) sum += a(row, k) * b(k, col);
      product(row, col) = sum;
    }
  }
  return product;
}

/// The sum of the products of corresponding entries.
template <class T, int Rows, int Cols>
TIEPOINT_INLINE T dot(const Matrix<T, Rows, Cols>& a, const Matrix<T, Rows, Cols>& b) {
  T sum = a[0] * b[0];
  TIEPOINT_UNROLL
  for (int i = 1; i < Rows * Cols; ++i) sum += a[i] * b[i];
  return sum;
}

template <class T, int Rows, int Cols>
TIEPOINT_INLINE T squared_norm(const Matrix<T, Rows, Cols>& a) {
  return dot(a, a);
}

template <class T, int Rows, int Cols>
TIEPOINT_INLINE T norm(const Matrix<T, Rows, Cols>& a) {
  return sqrt(dot(a, a));
}

template <class T, int Rows, int Cols>
TIEPOINT_INLINE Matrix<T, Rows, Cols> normalized(const Matrix<T, Rows, Cols>& a) {
  return a / norm(a);
}

template <class T>
TIEPOINT_INLINE Vec3<T> cross(const Vec3<T>& a, const Vec3<T>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// The matrix for which `cross_matrix(a) * b == cross(a, b)`.
template <class T>
TIEPOINT_INLINE Mat3<T> cross_matrix(const Vec3<T>& a) {
  return {T(0), -a[2], a[1], a[2], T(0), -a[0], -a[1], a[0], T(0)};
}

template <class T>
TIEPOINT_INLINE T determinant(const Mat3<T>& a) {
  return dot(a.row(0), cross(a.row(1), a.row(2)));
}

/// The inverse times the determinant; defined for singular matrices too.
template <class T>
TIEPOINT_INLINE Mat3<T> adjugate(const Mat3<T>& a) {
  Mat3<T> result;
  result.set_block(0, 0, cross(a.row(1), a.row(2)));
  result.set_block(0, 1, cross(a.row(2), a.row(0)));
  result.set_block(0, 2, cross(a.row(0), a.row(1)));
  return result;
}

/// Radians in [0, π], accurate for nearly parallel vectors too. They need not have unit length.
template <class T>
TIEPOINT_INLINE T angle_between(const Vec3<T>& a, const Vec3<T>& b) {
  return atan2(norm(cross(a, b)), dot(a, b));
}

}  // namespace tiepoint
