// The records that the optimiser's kernels share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/detail/cholesky.h"

namespace tiepoint::graph {

using Index = std::uint32_t;

/// A set bit for each of a variable's coordinates that may move.
using FreeMask = std::uint32_t;
inline constexpr FreeMask kAllFree = ~FreeMask{0};

TIEPOINT_INLINE constexpr bool is_free(FreeMask mask, int coordinate) {
  return ((mask >> coordinate) & 1U) != 0;
}

/// A kept variable's free coordinates are consecutive rows of the reduced system.
struct Placement {
  Index first_row;
  Index rows;
  FreeMask free;
};

/// A landmark's own block of the normal equations. Missing and fixed coordinates are zero.
struct LandmarkBlock {
  Mat3d hessian;  ///< Its lower triangle.
  Vec3d descent;  ///< Minus the gradient.

  /// The factor L of the block, with its diagonal raised by the share `damping`.
  [[nodiscard]] TIEPOINT_INLINE Cholesky<double, 3> factor(double damping) const {
    Mat3d damped = hessian;
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) damped(i, i) = damp(hessian(i, i), damping);
    return Cholesky<double, 3>(damped);
  }

  /// A coordinate on which nothing depends gets a diagonal of one, and so a step of zero.
  TIEPOINT_INLINE static double damp(double diagonal, double damping) {
    return diagonal == 0 ? 1 : diagonal * (1 + damping);
  }
};

/// What ties one row of the reduced system to one landmark: a row of W = Jₖᵀ Jₗ L⁻ᵀ. The reduced
/// matrix is H − W Wᵀ. A landmark's couplings lie together, by rising row.
struct alignas(16) Coupling {
  Vec3f weights;
  Index row;
};

/// Where a factor adds the couplings of one of its kept variables.
struct Link {
  Index coupling : 31;
  Index is_first : 1;  ///< No factor before it adds to them.
  Index variable;      ///< Among all kept variables.
};

/// Where entry (row, col) of a symmetric matrix lies in its packed lower triangle.
TIEPOINT_INLINE constexpr Index packed_index(Index row, Index col) {
  return max(row, col) * (max(row, col) + 1) / 2 + min(row, col);
}

/// The length of [Jₖ −r]ᵀ [Jₖ −r], packed, for a Jacobian Jₖ of so many columns.
TIEPOINT_INLINE constexpr Index moment_count(Index kept_columns) {
  return packed_index(kept_columns, kept_columns) + 1;
}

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

}  // namespace tiepoint::graph
