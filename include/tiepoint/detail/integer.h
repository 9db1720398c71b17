// Arithmetic on sizes.
#pragma once

#include <concepts>
#include <type_traits>

namespace tiepoint {

/// How many pieces of `divisor` cover a non-negative `count`.
template <std::integral T>
constexpr T divide_up(T count, std::type_identity_t<T> divisor) {
  return (count + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T count, std::type_identity_t<T> multiple) {
  return divide_up(count, multiple) * multiple;
}

}  // namespace tiepoint
