// Kernels that turn the queries' choices into compact lists of matches.
#pragma once

#include <cstdint>

#include "compute/kernel.h"
#include "matching/search.h"
#include "tiepoint/match.h"

namespace tiepoint::matching {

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
    std::uint32_t count = 0;
    group.for_each(job.first.count, [&](std::uint32_t row) {
      count += search.choices[job.first_slot + row] != kNoKey ? 1 : 0;
    });
    count = group.sum(count);
    if (group.rank() == 0) counts[pair] = count;
  }
};

/// An item is a pair.
struct WriteMatches {
  static constexpr int kGroupSize = 1024;
  static constexpr std::uint32_t kRowsAtOnce = 8;
  Search search;
  Match* indices;
  float* distances;
  std::uint32_t* offsets;  ///< Read for a list of pairs, and written for a single one.

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t pair) const {
    const Job& job = search.job(pair);
    const bool is_alone = search.jobs == nullptr;
    std::uint32_t written = is_alone ? 0 : offsets[pair];
    for (std::uint32_t begin = 0; begin < job.first.count; begin += Group::kSize * kRowsAtOnce) {
      const std::uint32_t first = begin + group.rank() * kRowsAtOnce;
      Key choices[kRowsAtOnce];
      std::uint32_t own = 0;
      TIEPOINT_UNROLL
      for (std::uint32_t i = 0; i < kRowsAtOnce; ++i) {
        choices[i] =
            first + i < job.first.count ? search.choices[job.first_slot + first + i] : kNoKey;
        own += choices[i] != kNoKey ? 1 : 0;
      }
      std::uint32_t total = 0;
      std::uint32_t place = written + group.exclusive_sum(own, total);
      written += total;
      TIEPOINT_UNROLL
      for (std::uint32_t i = 0; i < kRowsAtOnce; ++i) {
        if (choices[i] == kNoKey) continue;
        indices[place] = {first + i, row_of(choices[i])};
        distances[place++] = search.goal.distance(choices[i]);
      }
    }
    if (is_alone && group.rank() == 0) {
      offsets[0] = 0;
      offsets[1] = written;
    }
  }
};

}  // namespace tiepoint::matching
