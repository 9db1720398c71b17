// The codes and buckets of cascade hashing: see cascade.h.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/random.h"
#include "matching/set.h"

// The CPU's compiler vectorises a loop only if it is left whole.
#ifdef __CUDA_ARCH__
#define TIEPOINT_UNROLL_ON_GPU TIEPOINT_UNROLL
#else
#define TIEPOINT_UNROLL_ON_GPU
#endif

namespace tiepoint::matching {

inline constexpr std::uint32_t kHashTables = 12;
inline constexpr std::uint32_t kCodeBits = 128;  ///< And bytes in a row.

struct alignas(16) Code {
  std::uint64_t low, high;

  /// Tables take windows of a half of the code, which overlap only for large sets.
  TIEPOINT_INLINE static std::uint32_t window_start(std::uint32_t table) {
    return 1 + table / 2 * 2 * 64 / kHashTables;
  }

  [[nodiscard]] TIEPOINT_INLINE std::uint32_t bucket(std::uint32_t table,
                                                     std::uint32_t bits) const {
    const std::uint64_t half = table % 2 == 0 ? low : high;
    const std::uint64_t window = half >> window_start(table) | half << (64 - window_start(table));
    return table << bits | (static_cast<std::uint32_t>(window) & ((1U << bits) - 1));
  }
};

struct QueryCode {
  Code code;
  std::uint64_t doubts;  ///< Four bits a table: which bit of its window is the least certain.
};

/// The parts of a set's buckets, in order.
struct Buckets {
  TIEPOINT_HD explicit Buckets(const SetView& set)
      : bits(bits_for(set.count)),
        centre(reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(set.buckets))),
        entries(reinterpret_cast<Code*>(centre + kCodeBits)),
        starts(reinterpret_cast<std::uint32_t*>(entries + std::size_t{kHashTables} * set.count)) {}

  /// A bucket holds up to 8 rows on average.
  TIEPOINT_INLINE static std::uint32_t bits_for(std::uint32_t count) {
#ifdef __CUDA_ARCH__
    return 32 - __clz((count - 1) / 8);
#else
    return std::bit_width((count - 1) / 8);
#endif
  }

  /// Longer hashes part too many true matches, so a query then looks in a second bucket of each
  /// table.
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t visits() const {
    return (bits > 10 ? 2 : 1) * kHashTables;
  }

  std::uint32_t bits;
  std::uint8_t* centre;
  Code* entries;          ///< By table and bucket. The lowest bits are replaced by the row's index.
  std::uint32_t* starts;  ///< Of each bucket in `entries`, and their end.
};

/// Bit p of a code is the sign of projection 8 (p % 16) + p / 16.
TIEPOINT_INLINE std::uint64_t find_doubts(const std::int16_t* projections, std::uint32_t bits) {
  std::uint64_t doubts = 0;
  TIEPOINT_UNROLL_ON_GPU
  for (std::uint32_t table = 0; table < kHashTables; ++table) {
    std::uint32_t least = ~0U;
    TIEPOINT_UNROLL_ON_GPU
    for (std::uint32_t bit = 0; bit < 16; ++bit) {
      const std::uint32_t place = table % 2 * 64 + (Code::window_start(table) + bit) % 64;
      const std::uint32_t size = abs(projections[8 * (place % 16) + place / 16]);
      if (bit < bits) least = min(least, 16 * size + bit);
    }
    doubts |= std::uint64_t{least % 16} << (4 * table);
  }
  return doubts;
}

/// Random signs, and then the Walsh-Hadamard transform, whose sums just fit 16 bits.
TIEPOINT_INLINE QueryCode hash_row(const std::uint8_t* row, const Buckets& buckets) {
  constexpr std::uint32_t kHalf = kCodeBits / 2;
  struct alignas(16) Row {
    std::uint8_t bytes[kCodeBits];
  };
  constexpr Row kFlips = [] {
    Row flips{};
    Random random(0);
    for (std::uint8_t& flip : flips.bytes) flip = random.below(2) == 0 ? 0 : 255;
    return flips;
  }();
  const Row own = *reinterpret_cast<const Row*>(row);
  const Row mean = *reinterpret_cast<const Row*>(buckets.centre);
  std::int16_t values[2][kCodeBits];
  TIEPOINT_UNROLL_ON_GPU
  for (std::uint32_t i = 0; i < kCodeBits; ++i) {
    values[0][i] = static_cast<std::int16_t>((own.bytes[i] ^ kFlips.bytes[i]) -
                                             (mean.bytes[i] ^ kFlips.bytes[i]));
  }
  TIEPOINT_UNROLL
  for (int stage = 0; stage < 7; ++stage) {
    const std::int16_t* from = values[stage % 2];
    std::int16_t* to = values[1 - stage % 2];
    TIEPOINT_UNROLL_ON_GPU
    for (std::size_t i = 0; i < kHalf; ++i) {
      to[2 * i] = static_cast<std::int16_t>(from[i] + from[i + kHalf]);
      to[2 * i + 1] = static_cast<std::int16_t>(from[i] - from[i + kHalf]);
    }
  }
  std::uint16_t signs[8] = {};
  TIEPOINT_UNROLL
  for (std::uint32_t bit = 0; bit < 16; ++bit) {
    TIEPOINT_UNROLL_ON_GPU
    for (std::uint32_t i = 0; i < 8; ++i) signs[i] |= values[1][8 * bit + i] < 0 ? 1U << bit : 0;
  }
  QueryCode hashed{};
  std::memcpy(&hashed.code, signs, sizeof(signs));
  if (buckets.visits() > kHashTables) hashed.doubts = find_doubts(values[1], buckets.bits);
  return hashed;
}

}  // namespace tiepoint::matching
