// A set's digest on the GPU.
//
// For integer kinds it is one bias for each row: its squared norm, above its place in its stretch.
// Floats are centred, scaled and rounded to halves, and their bias is a lower bound on that norm.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "matching/set.h"

namespace tiepoint::matching {

/// A run is the rows of a strip that one thread sees.
inline constexpr int kRunRows = 16;

/// Below its norm, an integer bias has room to tell apart the rows that a thread sees in a stretch
/// of a few strips.
inline constexpr int kStretchStrips = 8;
inline constexpr int kPlaceBits = 7;
inline constexpr int kPlaces = 1 << kPlaceBits;
static_assert(kPlaces == kStretchStrips * kRunRows);

/// The bias of an integer kind's padding: above any true score.
inline constexpr std::int32_t kNoBias = INT32_MAX;

/// The screen leaves integer costs with this in place of the query's squared norm.
inline constexpr std::uint32_t kNormless = 1U << 24U;

inline constexpr float kLargestHalf = 65504;

/// With halves for operands, the error of a squared distance is below this times the sum of the
/// squared norms: 2⁻¹⁰ for the rounding, and the rest for the sums.
inline constexpr float kHalfError = 1.1e-3F;
/// What subnormal halves can add to that.
inline constexpr float kHalfUnderflow = 1e-6F;

/// The parts of a digest of floats, in order.
struct FloatDigest {
  __host__ __device__ FloatDigest(const SetView& set, std::size_t width)
      : biases(reinterpret_cast<float*>(const_cast<std::byte*>(set.digest))),
        halves(reinterpret_cast<std::uint8_t*>(biases + set.padded_count())),
        centre(reinterpret_cast<float*>(halves + set.padded_count() * width * sizeof(__half))),
        inverted_spread(reinterpret_cast<std::uint32_t*>(centre + width)) {}

  static std::size_t bytes(const SetView& set, std::size_t width) {
    return set.padded_count() * (sizeof(float) + width * sizeof(__half)) +
           (width + 1) * sizeof(float);
  }

  /// Leaves room for queries that lie a hundred times as far out as any row of the set.
  [[nodiscard]] __device__ float scale() const {
    return fminf(256 / __uint_as_float(~*inverted_spread), 1e12F);
  }

  /// Centres, scales and rounds eight values from `first` on, and adds their squares to `norm`.
  __device__ uint4 to_halves(const float* row, int first, float factor, float& norm) const {
    std::uint32_t words[4];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float4 x = __ldg(reinterpret_cast<const float4*>(row + first) + i);
      const float4 c = __ldg(reinterpret_cast<const float4*>(centre + first) + i);
      const float2 pairs[2] = {{(x.x - c.x) * factor, (x.y - c.y) * factor},
                               {(x.z - c.z) * factor, (x.w - c.w) * factor}};
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        norm += pairs[k].x * pairs[k].x + pairs[k].y * pairs[k].y;
        const __half2_raw rounded = __float22half2_rn(pairs[k]);
        memcpy(&words[2 * i + k], &rounded, sizeof(rounded));
      }
    }
    return {words[0], words[1], words[2], words[3]};
  }

  float* biases;
  std::uint8_t* halves;
  float* centre;
  std::uint32_t* inverted_spread;  ///< The complement of the largest centred magnitude's bits.
};

}  // namespace tiepoint::matching
