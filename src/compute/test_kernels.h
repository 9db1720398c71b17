// Kernels that exercise each form, for this module's tests.
#pragma once

#include <cstdint>
#include <span>

#include "compute/status.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint {

struct AddIndex {
  std::uint32_t* values;
  TIEPOINT_HD void operator()(std::size_t i) const { values[i] += static_cast<std::uint32_t>(i); }
};

struct ReportNegative {
  const float* values;
  StatusReporter status;
  TIEPOINT_HD void operator()(std::size_t i) const {
    if (values[i] < 0) status.report({static_cast<std::uint32_t>(i), 7});
  }
};

/// The root of each positive value, and the half of each other.
struct RootOrHalf {
  static constexpr int kLanes = 8;
  const float* in;
  float* out;

  template <int N>
  TIEPOINT_HD void operator()(Pack<N> pack) const {
    const auto x = pack.load(in);
    pack.store(out, select(x > 0.0F, sqrt(abs(x)), x * 0.5F));
  }
};

struct RowDigest {
  float sum;
  std::uint32_t least, greatest, last_rank, positives;
  friend bool operator==(const RowDigest&, const RowDigest&) = default;
};

/// Uses every collective on each row, and moves the row's positive values to its front, reversed.
template <int GroupSize>
struct DigestRows {
  static constexpr int kGroupSize = GroupSize;
  static constexpr int kLanes = 8;
  static constexpr std::uint32_t kLength = 77;
  struct Shared {
    float positives[kLength];
  };
  float* rows;
  RowDigest* digests;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    float* row = rows + item * kLength;
    Wide<float, Group::kLanes> partial = 0;
    group.for_each_pack(0, kLength, [&](auto pack) { partial += pack.keep(pack.load(row)); });

    std::uint32_t least = kLength;
    std::uint32_t greatest = 0;
    std::uint32_t positives = 0;
    for (std::uint32_t first = 0; first < kLength; first += Group::kSize) {
      const std::uint32_t i = first + group.rank();
      const bool is_positive = i < kLength && row[i] > 0;
      std::uint32_t found = 0;
      const std::uint32_t place = positives + group.exclusive_sum(is_positive ? 1 : 0, found);
      if (is_positive) {
        group.shared().positives[place] = row[i];
        least = min(least, i);
        greatest = max(greatest, i);
      }
      positives += found;
    }
    group.sync();
    group.for_each(positives,
                   [&](std::uint32_t i) { row[i] = group.shared().positives[positives - 1 - i]; });

    const std::uint32_t ranks_above = Group::kSize - 1 - group.rank();
    const RowDigest digest{group.sum(partial), group.min(least), group.max(greatest),
                           group.broadcast(ranks_above, Group::kSize - 1), positives};
    if (ranks_above == 0) digests[item] = digest;
  }
};

}  // namespace tiepoint
