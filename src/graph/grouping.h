// Turning sorted keys into ranges, on either device.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>

#include "graph/layout.h"
#include "tiepoint/buffer.h"

namespace tiepoint::graph {

using Key = std::uint64_t;

/// The bits that hold every number below `limit`.
constexpr int bits_below(Key limit) { return limit < 2 ? 0 : std::bit_width(limit - 1); }

/// Sorts the keys, and returns where each one came from. Equal keys keep their order.
Buffer<Index> sort_keys(std::span<Key> keys, int key_bits, const Stream& stream);

/// Where each run of equal keys starts, and then the number of keys. Runs also break at the
/// multiples of 2^`longest_bits`. Synchronises the stream.
Buffer<Index> find_runs(std::span<const Key> sorted_keys, const Stream& stream,
                        int longest_bits = 32);

/// For each group in [0, groups], where the keys start for which `key >> shift` is at least that.
Buffer<Index> find_groups(std::span<const Key> sorted_keys, int shift, Index groups,
                          const Stream& stream);

}  // namespace tiepoint::graph
