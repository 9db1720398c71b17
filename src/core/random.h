// Counter-based random numbers: a function of their keys alone, so that neither the order of work
// nor the device changes them.
#pragma once

#include <cstdint>
#include <numbers>

#include "tiepoint/scalar.h"

namespace tiepoint {

/// A bijection in which every input bit affects every output bit (Stafford's mix 13).
TIEPOINT_INLINE constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

/// The sequence that belongs to a list of keys, such as (seed, pair, hypothesis).
class Random {
 public:
  template <class... Keys>
  TIEPOINT_INLINE constexpr explicit Random(Keys... keys) {
    ((counter_ = mix_bits(counter_ + kStep) ^ static_cast<std::uint64_t>(keys)), ...);
    counter_ = mix_bits(counter_);
  }

  TIEPOINT_INLINE constexpr std::uint64_t bits() { return mix_bits(counter_ += kStep); }

  /// In [0, limit).
  TIEPOINT_INLINE constexpr std::uint32_t below(std::uint32_t limit) {
    return static_cast<std::uint32_t>(((bits() >> 32U) * limit) >> 32U);
  }

  /// In [low, high).
  TIEPOINT_INLINE constexpr double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
  }

  /// With mean 0 and variance 1.
  TIEPOINT_HD double normal() {
    const double radius = sqrt(-2 * log(1 - uniform()));
    return radius * cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15ULL;  // 2⁶⁴ over the golden ratio.
  std::uint64_t counter_ = 0;
};

}  // namespace tiepoint
