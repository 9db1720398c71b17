// Pixels that the caller owns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/portability.h"

namespace tiepoint {

/// One channel, in the memory of the device that works on it.
template <class T>
struct ImageView {
  T* pixels = nullptr;
  int width = 0;
  int height = 0;
  std::ptrdiff_t stride = 0;  ///< Elements from one row to the next.

  [[nodiscard]] TIEPOINT_INLINE T* row(int y) const { return pixels + y * stride; }
  TIEPOINT_INLINE T& operator()(int x, int y) const { return row(y)[x]; }
};

using GreyView = ImageView<const std::uint8_t>;

}  // namespace tiepoint
