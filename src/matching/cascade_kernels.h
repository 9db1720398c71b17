// The kernels of cascade hashing: see cascade.h.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "compute/kernel.h"
#include "core/random.h"
#include "matching/cascade.h"

// The CPU's compiler vectorises a loop only if it is left whole.
#ifdef __CUDA_ARCH__
#define TIEPOINT_UNROLL_ON_GPU TIEPOINT_UNROLL
#else
#define TIEPOINT_UNROLL_ON_GPU
#endif

namespace tiepoint::matching {

inline constexpr std::uint32_t kHashTables = 12;
inline constexpr std::uint32_t kCodeBits = 128;  ///< And bytes in a row.

struct alignas(16) Code {
  std::uint64_t low, high;

  /// Tables take windows of the code, which overlap only for large sets.
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t bucket(std::uint32_t table,
                                                     std::uint32_t bits) const {
    const std::uint64_t half = table % 2 == 0 ? low : high;
    const std::uint32_t start = 1 + table / 2 * 2 * 64 / kHashTables;
    const std::uint64_t window = half >> start | half << (64 - start);
    return table << bits | (static_cast<std::uint32_t>(window) & ((1U << bits) - 1));
  }
};

/// The parts of a set's buckets, in order.
struct Buckets {
  TIEPOINT_HD explicit Buckets(const SetView& set)
      : bits(bits_for(set.count)),
        centre(reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(set.buckets))),
        entries(reinterpret_cast<Code*>(centre + kCodeBits)),
        starts(reinterpret_cast<std::uint32_t*>(entries + std::size_t{kHashTables} * set.count)) {}

  /// A bucket holds up to 8 rows on average.
  TIEPOINT_INLINE static std::uint32_t bits_for(std::uint32_t count) {
#ifdef __CUDA_ARCH__
    return 32 - __clz((count - 1) / 8);
#else
    return std::bit_width((count - 1) / 8);
#endif
  }

  std::uint32_t bits;
  std::uint8_t* centre;
  Code* entries;          ///< By table and bucket. The lowest bits are replaced by the row's index.
  std::uint32_t* starts;  ///< Of each bucket in `entries`, and their end.
};

/// Random signs, and then the Walsh-Hadamard transform, whose sums just fit 16 bits.
TIEPOINT_INLINE Code hash_row(const std::uint8_t* row, const std::uint8_t* centre) {
  constexpr std::uint32_t kHalf = kCodeBits / 2;
  struct alignas(16) Row {
    std::uint8_t bytes[kCodeBits];
  };
  constexpr Row kFlips = [] {
    Row flips{};
    Random random(0);
    for (std::uint8_t& flip : flips.bytes) flip = random.below(2) == 0 ? 0 : 255;
    return flips;
  }();
  const Row own = *reinterpret_cast<const Row*>(row);
  const Row mean = *reinterpret_cast<const Row*>(centre);
  std::int16_t values[2][kCodeBits];
  TIEPOINT_UNROLL_ON_GPU
  for (std::uint32_t i = 0; i < kCodeBits; ++i) {
    values[0][i] = static_cast<std::int16_t>((own.bytes[i] ^ kFlips.bytes[i]) -
                                             (mean.bytes[i] ^ kFlips.bytes[i]));
  }
  TIEPOINT_UNROLL
  for (int stage = 0; stage < 7; ++stage) {
    const std::int16_t* from = values[stage % 2];
    std::int16_t* to = values[1 - stage % 2];
    TIEPOINT_UNROLL_ON_GPU
    for (std::size_t i = 0; i < kHalf; ++i) {
      to[2 * i] = static_cast<std::int16_t>(from[i] + from[i + kHalf]);
      to[2 * i + 1] = static_cast<std::int16_t>(from[i] - from[i + kHalf]);
    }
  }
  std::uint16_t signs[8] = {};
  TIEPOINT_UNROLL
  for (std::uint32_t bit = 0; bit < 16; ++bit) {
    TIEPOINT_UNROLL_ON_GPU
    for (std::uint32_t i = 0; i < 8; ++i) signs[i] |= values[1][8 * bit + i] < 0 ? 1U << bit : 0;
  }
  Code code;
  std::memcpy(&code, signs, sizeof(code));
  return code;
}

/// The mean of a sample. An item is an element.
struct FindHashCentre {
  static constexpr int kGroupSize = 32;
  static constexpr std::uint32_t kSample = 256;
  SetView set;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t element) const {
    std::uint32_t sum = 0;
    group.for_each(kSample, [&](std::size_t i) {
      sum += set.rows[i * set.count / kSample * kCodeBits + element];
    });
    sum = group.sum(sum);
    if (group.rank() == 0)
      Buckets(set).centre[element] = static_cast<std::uint8_t>((sum + kSample / 2) / kSample);
  }
};

/// An item is a row.
struct HashTargets {
  static constexpr int kLanes = 1;
  SetView set;
  Code* codes;
  std::uint32_t* keys;  ///< [table][row]: the bucket.
  std::uint32_t* rows;  ///< [table][row]: the row.

  TIEPOINT_INLINE void operator()(std::size_t row) const {
    const Buckets buckets(set);
    const Code code = codes[row] = hash_row(set.rows + row * kCodeBits, buckets.centre);
    for (std::uint32_t table = 0; table < kHashTables; ++table) {
      keys[std::size_t{table} * set.count + row] = code.bucket(table, buckets.bits);
      rows[std::size_t{table} * set.count + row] = static_cast<std::uint32_t>(row);
    }
  }
};

/// An item is an entry, or one past the last; `keys` and `rows` are sorted.
struct FillBuckets {
  SetView set;
  const Code* codes;
  const std::uint32_t* keys;
  const std::uint32_t* rows;

  TIEPOINT_HD void operator()(std::size_t entry) const {
    const Buckets buckets(set);
    const bool is_end = entry == std::size_t{kHashTables} * set.count;
    const std::uint32_t last = is_end ? kHashTables << buckets.bits : keys[entry];
    for (std::uint32_t key = entry == 0 ? 0 : keys[entry - 1] + 1; key <= last; ++key) {
      buckets.starts[key] = static_cast<std::uint32_t>(entry);
    }
    if (is_end) return;
    const Code code = codes[rows[entry]];
    buckets.entries[entry] = {code.low / kMostHashedRows * kMostHashedRows + rows[entry],
                              code.high};
  }
};

/// An item is a slot.
struct HashQueries {
  static constexpr int kLanes = 1;
  Search search;
  Code* codes;

  TIEPOINT_INLINE void operator()(std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot || task.targets.count == 0) return;
    codes[slot] =
        hash_row(search.row(task.queries, search.query(task, slot)), Buckets(task.targets).centre);
  }
};

/// An item is a slot. Rows fall into classes by their index, and the nearest code of each class is
/// kept, which also makes one of a row that several tables offer.
struct SearchBuckets {
  static constexpr int kGroupSize = kCostThreads;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 64;
  static constexpr std::uint32_t kClasses = 8;
  static constexpr std::uint32_t kNone = ~0U;
  struct Shared {
    std::uint32_t nearest[kClasses];  ///< The bits that differ, above the row.
    std::uint32_t begins[kHashTables], ends[kHashTables];
  };
  Search search;
  const Code* codes;

  template <class Group>
  TIEPOINT_INLINE void operator()(Group& group, std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    BestTwo found;
    if (task.targets.count > 0) {
      find_nearest_codes(group, Buckets(task.targets), codes[slot]);
      for (const std::uint32_t key : group.shared().nearest) {
        const std::uint32_t row = key % kMostHashedRows;
        if (key == kNone) continue;
        found.offer(make_key(Bytes::cost(group, search.row(task.queries, query),
                                         search.row(task.targets, row), kCodeBits),
                             row));
      }
    }
    if (group.rank() == 0) search.deliver(task, query, found);
  }

 private:
  template <class Group>
  TIEPOINT_INLINE static void find_nearest_codes(Group& group, const Buckets& buckets, Code code) {
    Shared& shared = group.shared();
    group.for_each(kClasses, [&](std::uint32_t i) { shared.nearest[i] = kNone; });
    group.for_each(kHashTables, [&](std::uint32_t table) {
      const std::uint32_t* start = buckets.starts + code.bucket(table, buckets.bits);
      shared.begins[table] = start[0];
      shared.ends[table] = start[1];
#ifndef __CUDA_ARCH__
      for (int line = 0; line < 4; ++line)
        __builtin_prefetch(buckets.entries + start[0] + 4 * line);
#endif
    });
    group.sync();
    for (std::uint32_t table = 0; table < kHashTables; ++table) {
      const Code* entries = buckets.entries + shared.begins[table];
      group.for_each(shared.ends[table] - shared.begins[table], [&](std::uint32_t i) {
        const Code entry = entries[i];
        const auto row = static_cast<std::uint32_t>(entry.low % kMostHashedRows);
        const std::uint32_t differing =
            Bits::of_units(entry.low / kMostHashedRows, code.low / kMostHashedRows) +
            Bits::of_units(entry.high, code.high);
        std::uint32_t& nearest = shared.nearest[row % kClasses];
        if constexpr (Group::kSize == 1) {
          nearest = min(nearest, differing * kMostHashedRows + row);
        } else {
          atomic_min(nearest, differing * kMostHashedRows + row);
        }
      });
    }
    group.sync();
  }
};

}  // namespace tiepoint::matching
