// A two-dimensional loop for group kernels.
#pragma once

#include "tiepoint/portability.h"

namespace tiepoint {

/// Shares out the calls `body(x, y)` over a grid. No call may read what another writes: a CPU turns
/// each row into SIMD code.
template <int Width, int Height, class Group, class Body>
TIEPOINT_INLINE void for_each_cell(const Group& group, Body body) {
  if constexpr (Group::kSize > 1 && Group::kSize % Width == 0) {
    // Each thread keeps to one column.
    constexpr int kRows = Group::kSize / Width;
    TIEPOINT_UNROLL
    for (int first = 0; first < Height; first += kRows) {
      const int y = first + group.rank() / Width;
      if (first + kRows <= Height || y < Height) body(group.rank() % Width, y);
    }
  } else if constexpr (Group::kSize > 1) {
    TIEPOINT_UNROLL
    for (unsigned first = 0; first < Width * Height; first += Group::kSize) {
      const unsigned i = first + group.rank();
      if (i < Width * Height) body(static_cast<int>(i % Width), static_cast<int>(i / Width));
    }
  } else {
    for (int y = 0; y < Height; ++y) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
      for (int x = 0; x < Width; ++x) body(x, y);
    }
  }
}

}  // namespace tiepoint
