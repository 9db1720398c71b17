// One level of the tree that sum() adds in.
#pragma once

#include <cstddef>
#include <span>

#include "tiepoint/detail/kernel.h"

namespace tiepoint {

struct SumChunks {
  static constexpr int kGroupSize = 256;
  static constexpr int kLanes = 4;
  static constexpr std::size_t kChunk = 8192;

  std::span<const double> values;
  double* sums;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t chunk) const {
    Wide<double, Group::kLanes> partial = 0;
    group.for_each_pack(chunk * kChunk, min((chunk + 1) * kChunk, values.size()),
                        [&](auto pack) { partial += pack.keep(pack.load(values.data())); });
    const double total = group.sum(partial);
    if (group.rank() == 0) sums[chunk] = total;
  }
};

}  // namespace tiepoint
