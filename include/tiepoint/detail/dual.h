// Dual numbers, for automatic derivatives in forward mode.
#pragma once

#include <concepts>

#include "tiepoint/matrix.h"

namespace tiepoint {

/// A value with its derivatives by N inputs. T is float, double or Lanes of them.
template <class T, int N>
struct Dual {
  T value;
  Vector<T, N> derivatives;

  Dual() = default;
  TIEPOINT_INLINE Dual(const T& at, const Vector<T, N>& slopes) : value(at), derivatives(slopes) {}
  template <std::convertible_to<T> U>
  TIEPOINT_INLINE explicit Dual(U constant) : value(T(constant)) {
    // Entry by entry: GCC clears a whole array of lanes with a slow string instruction.
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) derivatives[i] = T(0);
  }

  /// The input of the given index.
  TIEPOINT_INLINE static Dual input(const T& at, int index) {
    Dual result(at);
    result.derivatives[index] = T(1);
    return result;
  }

  TIEPOINT_INLINE friend Dual operator-(const Dual& a) { return {-a.value, -a.derivatives}; }
  TIEPOINT_INLINE friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.derivatives + b.derivatives};
  }
  TIEPOINT_INLINE friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.derivatives - b.derivatives};
  }
  TIEPOINT_INLINE friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.derivatives * b.value + b.derivatives * a.value};
  }
  TIEPOINT_INLINE friend Dual operator/(const Dual& a, const Dual& b) {
    const T inverse = T(1) / b.value;
    const T quotient = a.value * inverse;
    return {quotient, (a.derivatives - b.derivatives * quotient) * inverse};
  }

  TIEPOINT_INLINE friend Dual operator+(const Dual& a, const T& b) {
    return {a.value + b, a.derivatives};
  }
  TIEPOINT_INLINE friend Dual operator*(const Dual& a, const T& b) {
    return {a.value * b, a.derivatives * b};
  }
  TIEPOINT_INLINE friend Dual operator+(const T& a, const Dual& b) { return b + a; }
  TIEPOINT_INLINE friend Dual operator-(const Dual& a, const T& b) { return a + -b; }
  TIEPOINT_INLINE friend Dual operator-(const T& a, const Dual& b) { return -b + a; }
  TIEPOINT_INLINE friend Dual operator*(const T& a, const Dual& b) { return b * a; }
  TIEPOINT_INLINE friend Dual operator/(const Dual& a, const T& b) { return a * (T(1) / b); }
  TIEPOINT_INLINE friend Dual operator/(const T& a, const Dual& b) {
    const T inverse = T(1) / b.value;
    return b.chain(a * inverse, -a * inverse * inverse);
  }

  TIEPOINT_INLINE Dual& operator+=(const Dual& other) { return *this = *this + other; }
  TIEPOINT_INLINE Dual& operator-=(const Dual& other) { return *this = *this - other; }
  TIEPOINT_INLINE Dual& operator*=(const Dual& other) { return *this = *this * other; }
  TIEPOINT_INLINE Dual& operator/=(const Dual& other) { return *this = *this / other; }

#define TIEPOINT_DUAL_COMPARISON(op)                                      \
  TIEPOINT_INLINE friend auto operator op(const Dual& a, const Dual& b) { \
    return a.value op b.value;                                            \
  }                                                                       \
  TIEPOINT_INLINE friend auto operator op(const Dual& a, const T& b) { return a.value op b; }
  TIEPOINT_DUAL_COMPARISON(<)
  TIEPOINT_DUAL_COMPARISON(<=)
  TIEPOINT_DUAL_COMPARISON(>)
  TIEPOINT_DUAL_COMPARISON(>=)
#undef TIEPOINT_DUAL_COMPARISON

  template <class Mask>
  TIEPOINT_INLINE friend Dual select(const Mask& mask, const Dual& if_true, const Dual& if_false) {
    Dual result;
    result.value = select(mask, if_true.value, if_false.value);
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) {
      result.derivatives[i] = select(mask, if_true.derivatives[i], if_false.derivatives[i]);
    }
    return result;
  }

  TIEPOINT_INLINE friend Dual abs(const Dual& a) { return select(a.value < T(0), -a, a); }
  TIEPOINT_INLINE friend Dual min(const Dual& a, const Dual& b) { return select(b < a, b, a); }
  TIEPOINT_INLINE friend Dual max(const Dual& a, const Dual& b) { return select(a < b, b, a); }
  TIEPOINT_INLINE friend Dual floor(const Dual& a) { return Dual(floor(a.value)); }
  TIEPOINT_INLINE friend Dual sqrt(const Dual& a) {
    const T root = sqrt(a.value);
    return a.chain(root, T(0.5) / root);
  }
  TIEPOINT_INLINE friend Dual exp(const Dual& a) {
    const T power = exp(a.value);
    return a.chain(power, power);
  }
  TIEPOINT_INLINE friend Dual log(const Dual& a) { return a.chain(log(a.value), T(1) / a.value); }
  TIEPOINT_INLINE friend Dual sin(const Dual& a) { return a.chain(sin(a.value), cos(a.value)); }
  TIEPOINT_INLINE friend Dual cos(const Dual& a) { return a.chain(cos(a.value), -sin(a.value)); }
  TIEPOINT_INLINE friend Dual tan(const Dual& a) {
    const T tangent = tan(a.value);
    return a.chain(tangent, T(1) + square(tangent));
  }
  TIEPOINT_INLINE friend Dual tanh(const Dual& a) {
    const T tangent = tanh(a.value);
    return a.chain(tangent, T(1) - square(tangent));
  }
  TIEPOINT_INLINE friend Dual asin(const Dual& a) {
    return a.chain(asin(a.value), T(1) / sqrt(T(1) - square(a.value)));
  }
  TIEPOINT_INLINE friend Dual acos(const Dual& a) {
    return a.chain(acos(a.value), T(-1) / sqrt(T(1) - square(a.value)));
  }
  TIEPOINT_INLINE friend Dual atan(const Dual& a) {
    return a.chain(atan(a.value), T(1) / (T(1) + square(a.value)));
  }
  TIEPOINT_INLINE friend Dual pow(const Dual& base, const T& power) {
    return base.chain(pow(base.value, power),
                      select(power == T(0), T(0), power * pow(base.value, power - T(1))));
  }
  /// A base that is not positive has no derivative by the power, and counts as having zero.
  TIEPOINT_INLINE friend Dual pow(const Dual& base, const Dual& power) {
    Dual result = pow(base, power.value);
    result.derivatives +=
        power.derivatives * (result.value * log(select(base.value > T(0), base.value, T(1))));
    return result;
  }
  TIEPOINT_INLINE friend Dual atan2(const Dual& y, const Dual& x) {
    return {atan2(y.value, x.value), (y.derivatives * x.value - x.derivatives * y.value) /
                                         (x.value * x.value + y.value * y.value)};
  }

 private:
  /// f(*this), given f and its slope at `value`.
  [[nodiscard]] TIEPOINT_INLINE Dual chain(const T& result, const T& slope) const {
    return {result, derivatives * slope};
  }
};

}  // namespace tiepoint
