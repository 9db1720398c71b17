// Kernels that copy the caller's descriptors into a set's padded rows. An item is a stored row.
#pragma once

#include <bit>
#include <cstdint>

#include "compute/status.h"
#include "matching/kinds.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::matching {

struct PackBytes {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 4096;
  const std::uint8_t* source;
  std::uint8_t* rows;
  std::uint32_t count, length, stride;
  bool four_bit;

  TIEPOINT_INLINE static std::uint32_t quantise(std::uint32_t value) {
    return min((value + kNibbleStep / 2) / kNibbleStep, 15U);
  }

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t row) const {
    std::uint8_t* __restrict to = rows + row * stride;
    const std::size_t filled = row < count ? min(length, stride) : 0;
    const std::uint8_t* __restrict from = source + (row < count ? row * length : 0);
    if (four_bit) {
      group.for_each(filled, [=](std::size_t i) {
        to[i] = static_cast<std::uint8_t>(quantise(from[i]) | quantise(from[i + filled]) << 4U);
      });
    } else {
      group.for_each(filled, [=](std::size_t i) { to[i] = from[i]; });
    }
    group.for_each(stride - filled, [=](std::size_t i) { to[filled + i] = 0; });
  }
};

/// Exact, except that infinity and NaN both become infinity.
TIEPOINT_INLINE float widen_half(std::uint16_t half) {
  const std::uint32_t bits = half & 0x7fffU;
  const float magnitude =
      bits >= 0x7c00U ? HUGE_VALF : std::bit_cast<float>(bits << 13U) * 0x1p112F;
  return bits == half ? magnitude : -magnitude;
}

struct PackFloats {
  static constexpr int kGroupSize = kCostThreads;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 256;
  /// Beyond it, a squared distance could overflow.
  static constexpr float kLargest = 1e15F;
  enum Problem : std::uint8_t { kNotFinite, kZeroVector };

  const void* source;
  float* rows;
  const std::uint8_t* zero_row;
  std::uint32_t count, length, stride;
  bool is_half, normalise;
  StatusReporter status;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t row) const {
    const std::uint32_t width = stride / sizeof(float);
    float* to = rows + row * width;
    const std::uint32_t filled = row < count ? length : 0;
    bool is_bad = false;
    group.for_each(filled, [&](std::uint32_t i) {
      const std::size_t at = row * length + i;
      to[i] = is_half ? widen_half(static_cast<const std::uint16_t*>(source)[at])
                      : static_cast<const float*>(source)[at];
      is_bad |= !(abs(to[i]) <= kLargest);
    });
    group.for_each(width - filled, [&](std::uint32_t i) { to[filled + i] = 0; });
    if (is_bad) status.report({static_cast<std::uint32_t>(row), kNotFinite});
    if (!normalise || row >= count) return;

    group.sync();
    const float norm = sqrt(std::bit_cast<float>(
        Floats::cost(group, reinterpret_cast<const std::uint8_t*>(to), zero_row, stride)));
    group.sync();
    if (norm < 1 / kLargest) status.report({static_cast<std::uint32_t>(row), kZeroVector});
    group.for_each(filled, [&](std::uint32_t i) { to[i] /= norm; });
  }
};

}  // namespace tiepoint::matching
