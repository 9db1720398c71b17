// The records that the optimiser's kernels share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/detail/cholesky.h"
#include "tiepoint/detail/graph_work.h"

namespace tiepoint::graph {

using detail::Bfloat16;
using detail::Precision;
using detail::prefetch;
using detail::Quad;
using detail::SlotArrays;

inline constexpr Index kNoIndex = ~Index{0};

/// A set bit for each of a variable's coordinates that may move.
using FreeMask = std::uint32_t;

TIEPOINT_INLINE constexpr FreeMask all_free(int dimension) {
  return ~FreeMask{0} >> (32 - dimension);
}

TIEPOINT_INLINE constexpr bool is_free(FreeMask mask, int coordinate) {
  return ((mask >> coordinate) & 1U) != 0;
}

/// A kept variable. A step has all its coordinates; a direct solve has a row for each free one.
struct Placement {
  Index first_coordinate;
  Index first_row;
  FreeMask free;
  std::uint16_t dimension;
  std::uint16_t rows;
};

/// What is added to the diagonal of the normal equations.
struct Damping {
  double share = 0;
  double constant = 0;

  /// A coordinate on which nothing depends gets a diagonal of one, and so a step of zero.
  [[nodiscard]] TIEPOINT_INLINE double added(double diagonal) const {
    return diagonal == 0 ? 1 : diagonal * share + constant;
  }
  [[nodiscard]] TIEPOINT_INLINE double damp(double diagonal) const {
    return diagonal + added(diagonal);
  }
};

/// A landmark's own block of the normal equations. Missing and fixed coordinates are zero.
struct LandmarkBlock {
  Mat3d hessian;  ///< Its lower triangle.
  Vec3d descent;  ///< Minus the gradient.

  /// The factor L of the damped block.
  [[nodiscard]] TIEPOINT_INLINE Cholesky<double, 3> factor(Damping damping) const {
    Mat3d damped = hessian;
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) damped(i, i) = damping.damp(hessian(i, i));
    return Cholesky<double, 3>(damped);
  }
};

/// Where entry (row, col) of a symmetric matrix lies in its packed lower triangle.
TIEPOINT_INLINE constexpr Index packed_index(Index row, Index col) {
  return max(row, col) * (max(row, col) + 1) / 2 + min(row, col);
}

/// The scalar in which rows of this type of entry are multiplied.
template <class Entry>
using NumberOf = std::conditional_t<std::is_same_v<Entry, double>, double, float>;

/// The stored rows of some of a batch's factors.
template <class Entry>
struct Rows {
  const Quad<Entry>* quads;
  std::size_t first_factor;
  int residuals;
  int row_quads;

  /// Counted from the first that is stored.
  [[nodiscard]] TIEPOINT_INLINE std::size_t first_row(std::size_t factor) const {
    return (factor - first_factor) * residuals;
  }
  [[nodiscard]] TIEPOINT_INLINE const Entry* row(std::size_t index) const {
    return quads[index * row_quads].entries;
  }
};

}  // namespace tiepoint::graph
