// The kernels of cascade hashing: see cascade.h.
#pragma once

#include <array>
#include <cstdint>

#include "matching/cascade.h"
#include "matching/hash_code.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::matching {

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
    const Code code = codes[row] = hash_row(set.rows + row * kCodeBits, buckets).code;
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
  QueryCode* codes;

  TIEPOINT_INLINE void operator()(std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot || task.targets.count == 0) return;
    codes[slot] =
        hash_row(search.row(task.queries, search.query(task, slot)), Buckets(task.targets));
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
    std::uint32_t begins[2 * kHashTables], ends[2 * kHashTables];
  };
  Search search;
  const QueryCode* codes;

  template <class Group>
  TIEPOINT_INLINE void operator()(Group& group, std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    BestTwo found;
    // Going backward, one near row is known, and need not be found again.
    if (search.pass == Search::Pass::kConfirm)
      found.offer(search.claims[task.job.first_record + query]);
    if (task.targets.count > 0) {
      find_nearest_codes(group, Buckets(task.targets), codes[slot]);
#ifndef __CUDA_ARCH__
      for (const std::uint32_t key : group.shared().nearest) {
        if (key == kNone) continue;
        const std::uint8_t* row = search.row(task.targets, key % kMostHashedRows);
        __builtin_prefetch(row);
        __builtin_prefetch(row + 64);
      }
#endif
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
  TIEPOINT_INLINE static void find_nearest_codes(Group& group, const Buckets& buckets,
                                                 QueryCode query) {
    const Code code = query.code;
    Shared& shared = group.shared();
    group.for_each(kClasses, [&](std::uint32_t i) { shared.nearest[i] = kNone; });
    group.for_each(buckets.visits(), [&](std::uint32_t visit) {
      const std::uint32_t table = visit % kHashTables;
      const std::uint32_t flip = visit / kHashTables << (query.doubts >> (4 * table)) % 16;
      const std::uint32_t* start = buckets.starts + (code.bucket(table, buckets.bits) ^ flip);
      shared.begins[visit] = start[0];
      shared.ends[visit] = start[1];
#ifndef __CUDA_ARCH__
      for (int line = 0; line < 4; ++line)
        __builtin_prefetch(buckets.entries + start[0] + 4 * line);
#endif
    });
    group.sync();
#ifndef __CUDACC__
    // In memory, each minimum would wait for the store of the one before.
    using Keys = Lanes<std::uint32_t, kClasses>;
    static constexpr auto kOtherClasses = [] {
      std::array<std::uint32_t, 2 * std::size_t{kClasses}> masks{};
      masks.fill(kNone);
      masks[kClasses] = 0;
      return masks;
    }();
    Keys nearest = kNone;
#endif
    for (std::uint32_t visit = 0; visit < buckets.visits(); ++visit) {
      const Code* entries = buckets.entries + shared.begins[visit];
      group.for_each(shared.ends[visit] - shared.begins[visit], [&](std::uint32_t i) {
        const Code entry = entries[i];
        const auto row = static_cast<std::uint32_t>(entry.low % kMostHashedRows);
        const std::uint32_t differing =
            Bits::of_units(entry.low / kMostHashedRows, code.low / kMostHashedRows) +
            Bits::of_units(entry.high, code.high);
        const std::uint32_t key = differing * kMostHashedRows + row;
#ifdef __CUDACC__
        atomic_min(shared.nearest[row % kClasses], key);
#else
        nearest = min(nearest, Keys(key) | Keys::load(&kOtherClasses[kClasses - row % kClasses]));
#endif
      });
    }
#ifndef __CUDACC__
    nearest.store(shared.nearest);
#endif
    group.sync();
  }
};

}  // namespace tiepoint::matching
