// The GPU's exact search. Tensor cores screen all targets of a query and keep its two best runs of
// 16; the runs that can still matter are then worked out one by one. Only a CUDA build defines
// these.
#pragma once

#include "matching/search.h"

namespace tiepoint::matching {

/// Whether rows are short enough for a warp to keep its queries in registers.
inline bool can_screen(const Format& format) {
  if (format.kind == Kind::kBits) return format.stride >= 32 && format.stride <= 128;
  return format.stride >= 64 && format.stride <= (format.kind == Kind::kFloats ? 1024 : 256);
}

/// See screen_digest.cuh. Empty if the format cannot be screened.
Buffer<std::byte> make_screen_digest(const SetView& set, const Format& format,
                                     const Stream& stream);

void screen(const Search& search, const Stream& stream);

}  // namespace tiepoint::matching
