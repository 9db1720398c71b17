// The one rule by which colour becomes grey.
#pragma once

#include <cstdint>

#include "tiepoint/portability.h"

namespace tiepoint {

/// 0.299 R + 0.587 G + 0.114 B, rounded: the luma that JPEG stores.
TIEPOINT_INLINE constexpr std::uint8_t luma(unsigned red, unsigned green, unsigned blue) {
  return static_cast<std::uint8_t>((19595 * red + 38470 * green + 7471 * blue + 32768) >> 16U);
}

}  // namespace tiepoint
