// The bits of words and of floats, on either device.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "tiepoint/portability.h"

namespace tiepoint::boxes {

inline constexpr std::uint32_t kWordBits = 32;

/// std::bit_cast, which not every nvcc takes in a kernel.
template <class To, class From>
TIEPOINT_INLINE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

/// The exponent's field e of a float that is not negative, which is then below 2^(e - 126).
TIEPOINT_INLINE int exponent_of(float value) { return same_bits<int>(value) >> 23; }

/// The power of two that brings all floats of this exponent below 1. It adds no rounding error.
TIEPOINT_INLINE float unit_of(int exponent) { return same_bits<float>((253 - exponent) << 23); }

TIEPOINT_INLINE std::uint32_t count_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return std::popcount(word);
#endif
}

/// The place of the lowest bit that is set. There must be one.
TIEPOINT_INLINE std::uint32_t lowest_bit(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(word) - 1;
#else
  return std::countr_zero(word);
#endif
}

TIEPOINT_INLINE bool load_bit(const std::uint32_t* words, std::uint32_t place) {
  return (words[place / kWordBits] >> place % kWordBits & 1U) != 0;
}

/// For the body of a block's Group::for_each, which must cover whole words.
TIEPOINT_INLINE void store_bit(std::uint32_t* words, std::uint32_t place, bool value) {
#ifdef __CUDA_ARCH__
  const std::uint32_t word = __ballot_sync(~0U, value);
  if (place % kWordBits == 0) words[place / kWordBits] = word;
#else
  const std::uint32_t before = place % kWordBits == 0 ? 0 : words[place / kWordBits];
  words[place / kWordBits] = before | static_cast<std::uint32_t>(value) << place % kWordBits;
#endif
}

}  // namespace tiepoint::boxes
