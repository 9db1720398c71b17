// The vocabulary of maths that is templated on its scalar. Such code calls these names
// unqualified and uses select() in place of `if`, and then runs on float, double, SIMD lanes and
// dual numbers alike.
#pragma once

#include <cmath>
#include <type_traits>

#include "tiepoint/portability.h"

namespace tiepoint {

using std::abs;
using std::acos;
using std::asin;
using std::atan;
using std::atan2;
using std::cos;
using std::exp;
using std::floor;
using std::log;
using std::pow;
using std::sin;
using std::sqrt;
using std::tan;
using std::tanh;

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

template <Arithmetic T>
TIEPOINT_INLINE constexpr T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <Arithmetic T>
TIEPOINT_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <Arithmetic T>
TIEPOINT_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
TIEPOINT_INLINE constexpr T square(const T& x) {
  return x * x;
}

}  // namespace tiepoint
