// The three steps of keep_best().
#pragma once

#include <cstddef>
#include <cstdint>

#include "features/keep_best.h"

namespace tiepoint {

/// How many slots are better than the lowest grade that is kept, and how many have it.
struct Tally {
  std::uint32_t above, level;
};

struct Cut {
  std::uint32_t grade;  ///< The lowest that is kept,
  std::uint32_t room;   ///< and how many of it.
};

struct FindCut {
  static constexpr int kGroupSize = 1024;
  const std::uint32_t* histogram;
  std::uint32_t wanted;
  Cut* cut;
  std::uint32_t* count;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t /*item*/) const {
    constexpr std::uint32_t kShare = kGradeCount / Group::kSize;
    const std::uint32_t best = kGradeCount - 1 - group.rank() * kShare;
    std::uint32_t share = 0;
    for (std::uint32_t i = 0; i < kShare; ++i) share += histogram[best - i];
    std::uint32_t total = 0;
    std::uint32_t above = group.exclusive_sum(share, total);
    const std::uint32_t kept = min(total, wanted);
    if (group.rank() == 0) {
      *count = kept;
      if (kept == 0) *cut = {kGradeCount, 0};
    }
    for (std::uint32_t i = 0; i < kShare && above < kept; ++i) {
      if (above + histogram[best - i] >= kept) *cut = {best - i, kept - above};
      above += histogram[best - i];
    }
  }
};

/// Slots are taken in chunks, a group each, of which each thread has a run.
struct GradeChunks {
  static constexpr int kGroupSize = 256;
  static constexpr std::uint32_t kChunk = 2048;
  static constexpr std::size_t kGrain = 16;
  std::span<const Grade> grades;
  const Cut* cut;
  Tally* tallies;

  template <class Group, class Body>
  TIEPOINT_INLINE void for_each_own(const Group& group, std::size_t chunk, Body body) const {
    constexpr std::size_t kRun = kChunk / Group::kSize;
    const std::size_t first = chunk * kChunk + group.rank() * kRun;
    const std::size_t end = min(first + kRun, grades.size());
    for (std::size_t slot = first; slot < end; ++slot) body(slot, grades[slot]);
  }

  template <class Group>
  [[nodiscard]] TIEPOINT_INLINE Tally own_tally(const Group& group, std::size_t chunk) const {
    Tally tally{};
    for_each_own(group, chunk, [&, lowest = cut->grade](std::size_t /*slot*/, Grade grade) {
      tally.above += grade > lowest ? 1 : 0;
      tally.level += grade == lowest ? 1 : 0;
    });
    return tally;
  }
};

struct TallyChunks : GradeChunks {
  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t chunk) const {
    const Tally own = own_tally(group, chunk);
    const Tally all{group.sum(own.above), group.sum(own.level)};
    if (group.rank() == 0) tallies[chunk] = all;
  }
};

struct ListKept : GradeChunks {
  std::uint32_t* kept;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t chunk) const {
    Tally earlier{};
    group.for_each(chunk, [&](std::size_t i) {
      earlier.above += tallies[i].above;
      earlier.level += tallies[i].level;
    });
    const Tally own = own_tally(group, chunk);
    std::uint32_t total = 0;
    Tally before{group.sum(earlier.above), group.sum(earlier.level)};
    before.above += group.exclusive_sum(own.above, total);
    before.level += group.exclusive_sum(own.level, total);
    for_each_own(group, chunk, [&, limit = *cut](std::size_t slot, Grade grade) {
      if (grade < limit.grade) return;
      const bool is_above = grade > limit.grade;
      if (is_above || before.level < limit.room) {
        kept[before.above + min(before.level, limit.room)] = static_cast<std::uint32_t>(slot);
      }
      ++(is_above ? before.above : before.level);
    });
  }
};

}  // namespace tiepoint
