// The arrays that the optimiser hands to the kernels of a type of variable or factor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tiepoint/graph/types.h"

namespace tiepoint::graph::detail {

/// Moves each of `count` states by its step.
struct VariableWork {
  std::size_t count;
  const double* states;
  const double* steps;
  int step_stride;
  double* moved;
};

enum class Precision : std::uint8_t { kFloat64, kFloat32, kBfloat16 };

/// The upper half of a float.
class Bfloat16 {
 public:
  Bfloat16() = default;
  TIEPOINT_INLINE explicit Bfloat16(double value) {
    const auto narrow = static_cast<float>(value);
    std::uint32_t word = 0;
    std::memcpy(&word, &narrow, sizeof(word));
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits_ = is_nan ? 0x7fc0U : (word + 0x7fffU + ((word >> 16U) & 1U)) >> 16U;
  }
  TIEPOINT_INLINE operator float() const {  // NOLINT(*-explicit-*): it widens as a float does.
    const std::uint32_t word = std::uint32_t{bits_} << 16U;
    float value = 0;
    std::memcpy(&value, &word, sizeof(value));
    return value;
  }

 private:
  std::uint16_t bits_;
};

/// Jacobians are stored as the rows [−r J], weighted, and padded with zeros to whole quads.
template <class Entry>
struct alignas(4 * sizeof(Entry)) Quad {
  Entry entries[4];
};

TIEPOINT_INLINE constexpr int quads_in_row(int columns) { return columns / 4 + 1; }

/// One of the variables of each factor of a batch.
struct SlotArrays {
  const Index* variables;  ///< Into the set.
  const double* states[2];
  std::size_t first_coordinate;  ///< Of the set, in a step.
  int step_stride;
  int dimension;
  int first_column;  ///< In a stored row.
};

/// A value for each factor, or with a stride of zero one for all, or null.
struct FactorValues {
  const std::byte* first;
  std::size_t stride;

  template <class T>
  [[nodiscard]] TIEPOINT_INLINE const T* of(std::size_t factor) const {
    return reinterpret_cast<const T*>(first + factor * stride);
  }
};

/// The factors [first, first + count) of a batch. What is written starts with the first of them.
struct FactorWork {
  const SlotArrays* slots;
  int version;  ///< Of the states.
  std::size_t first;
  std::size_t count;
  FactorValues data;
  FactorValues roots;  ///< R × R numbers, where the information is rootᵀ root.
  FactorValues losses;

  // One of these two is written, and the other is null.
  double* costs;
  void* rows;
  Precision precision;
};

/// Asks the CPU for memory that a loop will soon reach through an index.
template <class T>
TIEPOINT_INLINE void prefetch([[maybe_unused]] const T* first, [[maybe_unused]] std::size_t count) {
#ifndef __CUDA_ARCH__
  constexpr std::size_t kCacheLine = 64;
  const auto* bytes = reinterpret_cast<const char*>(first);
  for (std::size_t i = 0; i < count * sizeof(T); i += kCacheLine) __builtin_prefetch(bytes + i);
  __builtin_prefetch(bytes + count * sizeof(T) - 1);
#endif
}

}  // namespace tiepoint::graph::detail
