// Kernels that make compact lists: of the claimed rows, and of the matches.
#pragma once

#include <cstdint>

#include "compute/chain.h"
#include "matching/search.h"
#include "tiepoint/detail/kernel.h"
#include "tiepoint/match.h"

namespace tiepoint::matching {

template <class Group>
TIEPOINT_INLINE std::uint32_t count_keys(Group& group, const Key* keys, std::uint32_t size) {
  std::uint32_t count = 0;
  group.for_each(size, [&](std::uint32_t i) { count += keys[i] != kNoKey ? 1 : 0; });
  return group.sum(count);
}

/// An item is a segment of a pair's keys. Each counts the keys before it for itself, so that a
/// single pair can have several and still needs one launch.
struct Compaction {
  static constexpr int kGroupSize = 1024;

  Search search;
  std::uint32_t segments;

  /// Calls `take(place, index, key)` for the segment's keys, and `finish(count)` once for the pair.
  template <class Group, class Take, class Finish>
  TIEPOINT_INLINE void compact(Group& group, std::size_t item, const Key* keys, std::uint32_t size,
                               Take take, Finish finish) const {
    const std::uint32_t segment = item % segments;
    const std::uint32_t each = (size + segments - 1) / segments;
    const std::uint32_t begin = min(segment * each, size);
    const std::uint32_t end = min(begin + each, size);
    const auto key_at = [&](std::uint32_t i) { return i < end ? keys[i] : kNoKey; };
    Key next = key_at(begin + group.rank());
    std::uint32_t count = count_keys(group, keys, begin);
    for (std::uint32_t first = begin; first < end; first += Group::kSize) {
      const Key key = next;
      next = key_at(first + Group::kSize + group.rank());
      std::uint32_t found = 0;
      const std::uint32_t place = count + group.exclusive_sum(key != kNoKey ? 1 : 0, found);
      if (key != kNoKey) take(place, first + group.rank(), key);
      count += found;
    }
    if (segment == segments - 1 && group.rank() == 0) finish(count);
  }
};

struct ListClaims : Compaction {
  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    follow_closely();
    const std::size_t pair = item / segments;
    const Job& job = search.job(pair);
    compact(
        group, item, search.claims + job.first_record, job.second.count,
        [&](std::uint32_t place, std::uint32_t row, Key) {
          search.claimed_rows[job.first_slot + place] = row;
        },
        [&](std::uint32_t count) { search.claimed_counts[pair] = count; });
  }
};

/// Stands in for the backward search where matches need only be one to one. An item is a slot.
struct AwardClaims {
  Search search;

  TIEPOINT_HD void operator()(std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot < task.end_slot) search.award(task, search.query(task, slot));
  }
};

/// An item is a pair.
struct CountMatches {
  static constexpr int kGroupSize = 1024;
  Search search;
  std::uint32_t* counts;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t pair) const {
    const Job& job = search.job(pair);
    const std::uint32_t count = count_keys(group, search.choices + job.first_slot, job.first.count);
    if (group.rank() == 0) counts[pair] = count;
  }
};

struct WriteMatches : Compaction {
  Match* indices;
  float* distances;
  std::uint32_t* offsets;  ///< Read for a list of pairs, and written for a single one.

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    follow_closely();
    const std::size_t pair = item / segments;
    const Job& job = search.job(pair);
    const bool is_alone = search.jobs == nullptr;
    const std::uint32_t offset = is_alone ? 0 : offsets[pair];
    compact(
        group, item, search.choices + job.first_slot, job.first.count,
        [&](std::uint32_t place, std::uint32_t row, Key choice) {
          indices[offset + place] = {row, row_of(choice)};
          distances[offset + place] = search.goal.distance(choice);
        },
        [&](std::uint32_t count) {
          if (!is_alone) return;
          offsets[0] = 0;
          offsets[1] = count;
        });
  }
};

}  // namespace tiepoint::matching
