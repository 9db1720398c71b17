// A scalar type that holds several values and works on all at once in SIMD registers.
//
// Lanes are built on the compiler's vector extension, not on intrinsics, so the same templates take
// the instruction set of whichever function they are inlined into (see
// tiepoint/detail/cpu_launch.h). Their width is fixed by the kernel, not by the machine, so sums
// keep their order everywhere.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tiepoint/scalar.h"

namespace tiepoint {

template <class T, int N>
struct Lanes;

/// N values of T: a plain T when N is 1, as it always is on a GPU.
template <class T, int N>
using Wide = std::conditional_t<N == 1, T, Lanes<T, N>>;

// What follows for Lanes, for one lane.
TIEPOINT_INLINE constexpr bool any(bool mask) { return mask; }
template <Arithmetic T>
TIEPOINT_INLINE constexpr T lane(T x, int /*index*/) {
  return x;
}
template <Arithmetic T>
TIEPOINT_INLINE constexpr T lane_sum(T x) {
  return x;
}
template <Arithmetic To, Arithmetic From>
TIEPOINT_INLINE constexpr To convert(From x) {
  return static_cast<To>(x);
}

#ifndef __CUDACC__

template <class T, int N>
struct Lanes {
  using Register [[gnu::vector_size(N * sizeof(T)), gnu::aligned(sizeof(T))]] = T;
  /// What comparisons give: all bits set in the lanes where they hold. Combine with &, | and !.
  using Mask = Lanes<std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>, N>;

  Register values;

  Lanes() = default;
  template <Arithmetic U>
  TIEPOINT_INLINE Lanes(U value) {  // NOLINT(*-explicit-*): constants mix freely with lanes.
#ifdef __clang__
    values = static_cast<T>(value) - Register{};
#else
    // GCC splits the form above into one insertion a lane, before this is inlined into AVX code.
    Register first{};
    first[0] = static_cast<T>(value);
    values = __builtin_shuffle(first, decltype(first < first){});
#endif
  }
  template <class U>
  TIEPOINT_INLINE explicit Lanes(const Lanes<U, N>& other)
      : values(__builtin_convertvector(other.values, Register)) {}

  TIEPOINT_INLINE static Lanes load(const T* first) {
    Lanes result;
    std::memcpy(&result.values, first, sizeof(Register));
    return result;
  }
  // Not memcpy, which GCC may turn into a trip through the stack and the integer registers.
  TIEPOINT_INLINE void store(T* first) const { *reinterpret_cast<Register*>(first) = values; }

  /// Lane i is `value_of(i)`.
  template <class Function>
  TIEPOINT_INLINE static Lanes generate(Function value_of) {
    T each[N];
    TIEPOINT_UNROLL
    for (int i = 0; i < N; ++i) each[i] = value_of(i);
    return load(each);
  }

#define TIEPOINT_LANES_ARITHMETIC(op)                                        \
  TIEPOINT_INLINE Lanes& operator op## = (const Lanes& other) {              \
    values op## = other.values;                                              \
    return *this;                                                            \
  }                                                                          \
  TIEPOINT_INLINE friend Lanes operator op(const Lanes& a, const Lanes& b) { \
    Lanes result;                                                            \
    result.values = a.values op b.values;                                    \
    return result;                                                           \
  }
  TIEPOINT_LANES_ARITHMETIC(+)
  TIEPOINT_LANES_ARITHMETIC(-)
  TIEPOINT_LANES_ARITHMETIC(*)
  TIEPOINT_LANES_ARITHMETIC(/)
  TIEPOINT_LANES_ARITHMETIC(&)
  TIEPOINT_LANES_ARITHMETIC(|)
#undef TIEPOINT_LANES_ARITHMETIC

#define TIEPOINT_LANES_COMPARISON(op)                                       \
  TIEPOINT_INLINE friend Mask operator op(const Lanes& a, const Lanes& b) { \
    Mask mask;                                                              \
    mask.values = a.values op b.values;                                     \
    return mask;                                                            \
  }
  TIEPOINT_LANES_COMPARISON(<)
  TIEPOINT_LANES_COMPARISON(<=)
  TIEPOINT_LANES_COMPARISON(>)
  TIEPOINT_LANES_COMPARISON(>=)
  TIEPOINT_LANES_COMPARISON(==)
  TIEPOINT_LANES_COMPARISON(!=)
#undef TIEPOINT_LANES_COMPARISON

  TIEPOINT_INLINE friend Lanes operator-(const Lanes& a) {
    Lanes result;
    result.values = -a.values;
    return result;
  }
  TIEPOINT_INLINE friend Mask operator!(const Lanes& a) { return a == Lanes(0); }

  TIEPOINT_INLINE friend Lanes select(const Mask& mask, const Lanes& if_true,
                                      const Lanes& if_false) {
    using Bits = typename Mask::Register;
    Lanes result;
    result.values =
        (Register)((mask.values & (Bits)if_true.values) | (~mask.values & (Bits)if_false.values));
    return result;
  }
  TIEPOINT_INLINE friend Lanes min(const Lanes& a, const Lanes& b) {
    Lanes result;
    result.values = b.values < a.values ? b.values : a.values;
    return result;
  }
  TIEPOINT_INLINE friend Lanes max(const Lanes& a, const Lanes& b) {
    Lanes result;
    result.values = a.values < b.values ? b.values : a.values;
    return result;
  }
  TIEPOINT_INLINE friend Lanes abs(const Lanes& a) { return max(a, -a); }

  // The compiler turns sqrt and floor into one instruction; the rest call libm lane by lane.
#define TIEPOINT_LANES_FUNCTION(name)                               \
  TIEPOINT_INLINE friend Lanes name(const Lanes& a) {               \
    return generate([&](int i) { return std::name(a.values[i]); }); \
  }
  TIEPOINT_LANES_FUNCTION(sqrt)
  TIEPOINT_LANES_FUNCTION(floor)
  TIEPOINT_LANES_FUNCTION(exp)
  TIEPOINT_LANES_FUNCTION(log)
  TIEPOINT_LANES_FUNCTION(sin)
  TIEPOINT_LANES_FUNCTION(cos)
  TIEPOINT_LANES_FUNCTION(tan)
  TIEPOINT_LANES_FUNCTION(asin)
  TIEPOINT_LANES_FUNCTION(acos)
  TIEPOINT_LANES_FUNCTION(atan)
  TIEPOINT_LANES_FUNCTION(tanh)
#undef TIEPOINT_LANES_FUNCTION
  TIEPOINT_INLINE friend Lanes atan2(const Lanes& y, const Lanes& x) {
    return generate([&](int i) { return std::atan2(y.values[i], x.values[i]); });
  }
  TIEPOINT_INLINE friend Lanes pow(const Lanes& base, const Lanes& power) {
    return generate([&](int i) { return std::pow(base.values[i], power.values[i]); });
  }

  TIEPOINT_INLINE friend T lane(const Lanes& a, int index) { return a.values[index]; }

  /// Adds the lanes from first to last.
  TIEPOINT_INLINE friend T lane_sum(const Lanes& a) {
    T sum = a.values[0];
    TIEPOINT_UNROLL
    for (int i = 1; i < N; ++i) sum += a.values[i];
    return sum;
  }

  TIEPOINT_INLINE friend bool any(const Lanes& mask) {
    std::uint64_t words[sizeof(Register) / 8];
    std::memcpy(words, &mask.values, sizeof(Register));
    std::uint64_t bits = 0;
    for (const std::uint64_t word : words) bits |= word;
    return bits != 0;
  }
};

/// static_cast, lane by lane.
template <Arithmetic To, class From, int N>
TIEPOINT_INLINE Lanes<To, N> convert(const Lanes<From, N>& x) {
  return Lanes<To, N>(x);
}

#endif

}  // namespace tiepoint
