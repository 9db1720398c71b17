// Counting the pixels that a mask leaves open.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compute/atomics.h"
#include "tiepoint/image.h"

namespace tiepoint {

/// A group adds one row's to `*area`.
struct AddMaskArea {
  static constexpr int kGroupSize = 128;
  static constexpr std::size_t kGrain = 256;
  GreyView mask;
  std::uint32_t* area;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t row) const {
    const std::uint8_t* pixels = mask.row(static_cast<int>(row));
    std::uint32_t open = 0;
    group.for_each(mask.width, [&](int x) { open += pixels[x] != 0 ? 1 : 0; });
    open = group.sum(open);
    if (group.rank() == 0) atomic_add(*area, open);
  }
};

}  // namespace tiepoint
