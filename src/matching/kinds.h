// The kinds of descriptor, and the exact cost of a pair of rows: an unsigned number that rises with
// their distance. All else in the matcher is the same for every kind.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "tiepoint/portability.h"

namespace tiepoint::matching {

/// How rows are stored. Each is padded with zeros to a multiple of 32 bytes, or of 32 floats.
enum class Kind : std::uint8_t { kBytes, kNibbles, kBits, kFloats };

/// GPU threads that work out one cost together: a warp does too, but this many waste none on SIFT.
inline constexpr int kCostThreads = 8;

/// A nibble stands for this many times its value. It is the whole step with the least squared error
/// on RootSIFT bytes, whose tail beyond 15 steps is thin.
inline constexpr int kNibbleStep = 8;

/// An integer kind's cost is a sum over its bytes, or on a GPU over words of four.
template <class Derived>
struct IntegerKind {
#ifdef __CUDACC__
  __device__ static std::uint32_t of_chunks(uint4 x, uint4 y) {
    return Derived::of_words(x.x, y.x) + Derived::of_words(x.y, y.y) + Derived::of_words(x.z, y.z) +
           Derived::of_words(x.w, y.w);
  }
#endif

  template <class Group>
  TIEPOINT_INLINE static std::uint32_t cost([[maybe_unused]] Group& group, const std::uint8_t* a,
                                            const std::uint8_t* b, std::uint32_t stride) {
    std::uint32_t sum = 0;
#ifdef __CUDA_ARCH__
    for (std::uint32_t first = 0; first < stride / 16; first += Group::kSize) {
      const std::uint32_t i = first + group.rank();
      if (i >= stride / 16) break;
      sum += of_chunks(__ldg(reinterpret_cast<const uint4*>(a) + i),
                       __ldg(reinterpret_cast<const uint4*>(b) + i));
    }
    return group.sum(sum);
#else
    // The mask tells the compiler that no scalar tail is needed.
    for (std::size_t i = 0; i < (stride & ~31U); i += sizeof(typename Derived::Unit)) {
      typename Derived::Unit x = 0;
      typename Derived::Unit y = 0;
      std::memcpy(&x, a + i, sizeof(x));
      std::memcpy(&y, b + i, sizeof(y));
      sum += Derived::of_units(x, y);
    }
    return sum;
#endif
  }

 private:
  IntegerKind() = default;
  friend Derived;
};

/// The squared distance.
struct Bytes : IntegerKind<Bytes> {
  using Unit = std::uint8_t;
  static int of_units(Unit x, Unit y) {
    const auto difference = static_cast<std::int16_t>(x - y);
    return difference * difference;
  }
#ifdef __CUDACC__
  __device__ static std::uint32_t of_words(std::uint32_t x, std::uint32_t y) {
    const std::uint32_t differences = __vabsdiffu4(x, y);
    return __dp4a(differences, differences, 0U);
  }
#endif
};

/// The squared distance, in steps. Byte i holds elements i (low) and i + 64 (high).
struct Nibbles : IntegerKind<Nibbles> {
  using Unit = std::uint8_t;
  static int of_units(Unit x, Unit y) {
    return Bytes::of_units(x & 15U, y & 15U) + Bytes::of_units(x >> 4U, y >> 4U);
  }
#ifdef __CUDACC__
  __device__ static std::uint32_t low(std::uint32_t x) { return x & 0x0f0f0f0fU; }
  __device__ static std::uint32_t high(std::uint32_t x) { return low(x >> 4U); }
  __device__ static std::uint32_t of_words(std::uint32_t x, std::uint32_t y) {
    return Bytes::of_words(low(x), low(y)) + Bytes::of_words(high(x), high(y));
  }
#endif
};

/// The number of bits that differ.
struct Bits : IntegerKind<Bits> {
  using Unit = std::uint64_t;
  TIEPOINT_INLINE static int of_units(Unit x, Unit y) {
#ifdef __CUDA_ARCH__
    return __popcll(x ^ y);
#else
    return std::popcount(x ^ y);
#endif
  }
#ifdef __CUDACC__
  __device__ static std::uint32_t of_words(std::uint32_t x, std::uint32_t y) {
    return __popc(x ^ y);
  }
#endif
};

/// The bits of the squared distance. On both devices, the square of difference i is fused into
/// partial sum i % 32, and the upper half of the sums is added to the lower until one is left.
struct Floats {
  static constexpr int kSums = 32;

  template <class Group>
  TIEPOINT_INLINE static std::uint32_t cost(Group& group, const std::uint8_t* a,
                                            const std::uint8_t* b, std::uint32_t stride) {
    constexpr int kOwn = kSums / Group::kSize;
    struct alignas(std::min(4 * kOwn, 16)) Piece {
      float values[kOwn];
    };
    float sums[kOwn] = {};
    for (std::uint32_t i = 0; i < stride / sizeof(Piece); i += Group::kSize) {
      const Piece x = reinterpret_cast<const Piece*>(a)[i + group.rank()];
      const Piece y = reinterpret_cast<const Piece*>(b)[i + group.rank()];
      for (int k = 0; k < kOwn; ++k) {
        const float difference = x.values[k] - y.values[k];
        sums[k] = std::fma(difference, difference, sums[k]);
      }
    }
    for (float& sum : sums) sum = group.sum(sum);
    TIEPOINT_UNROLL
    for (int half = kOwn / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    return std::bit_cast<std::uint32_t>(sums[0]);
  }
};

/// Calls `body` with a value of the kind's type.
template <class Body>
void visit_kind(Kind kind, const Body& body) {
  switch (kind) {
    case Kind::kBytes:
      return body(Bytes());
    case Kind::kNibbles:
      return body(Nibbles());
    case Kind::kBits:
      return body(Bits());
    case Kind::kFloats:
      return body(Floats{});
  }
}

}  // namespace tiepoint::matching
