// One direction of search for a list of pairs, and what becomes of each query's neighbours. Every
// way of searching, on either device, reads its tasks from here and delivers to here.
#pragma once

#include <cstdint>
#include <functional>

#include "compute/atomics.h"
#include "matching/goal.h"
#include "matching/set.h"

namespace tiepoint::matching {

/// The queries of all pairs lie in one row of slots. A tile of this many belongs to one pair.
inline constexpr std::uint32_t kTileSlots = 256;

struct Job {
  SetView first, second;
  std::uint32_t first_slot = 0;
  /// Where the pair's part starts: of the claims, which are one for each row of `second`, or of the
  /// neighbours, which are one for each row of `first`.
  std::uint32_t first_record = 0;
};

/// The queries of one tile.
struct Task {
  std::uint32_t pair;
  const Job& job;
  const SetView& queries;
  const SetView& targets;
  std::uint32_t end_slot;  ///< Slots from here on are idle.
};

struct Search {
  enum class Pass : std::uint8_t {
    kNeighbours,  ///< Writes each query's best two.
    kChoose,      ///< A query that passes the filters gets its choice.
    kClaim,       ///< Such a query claims its choice instead, and the closest holds the claim.
    kConfirm,  ///< Backward, from the claimed rows alone: a holder that is chosen gets its choice.
  };

  Format format;
  Goal goal;
  Pass pass = Pass::kNeighbours;
  std::uint32_t tiles = 0;
  std::uint32_t most_targets = 0;

  Job only_job;  ///< Used where `jobs` is null, which saves a single pair a copy to the GPU.
  const Job* jobs = nullptr;
  const std::uint32_t* pair_of_tile = nullptr;

  std::uint32_t* neighbour_indices = nullptr;
  float* neighbour_distances = nullptr;

  Key* choices = nullptr;                   ///< By slot.
  Key* claims = nullptr;                    ///< All bits set at first.
  std::uint32_t* claimed_rows = nullptr;    ///< Those of a pair lie in its first slots.
  std::uint32_t* claimed_counts = nullptr;  ///< By pair.

  [[nodiscard]] TIEPOINT_INLINE std::size_t slots() const {
    return std::size_t{tiles} * kTileSlots;
  }

  [[nodiscard]] TIEPOINT_INLINE const Job& job(std::size_t pair) const {
    return jobs == nullptr ? only_job : jobs[pair];
  }

  [[nodiscard]] TIEPOINT_INLINE Task task(std::size_t slot) const {
    const std::uint32_t pair = jobs == nullptr ? 0 : pair_of_tile[slot / kTileSlots];
    const Job& own = job(pair);
    if (pass == Pass::kConfirm) {
      return {pair, own, own.second, own.first, own.first_slot + claimed_counts[pair]};
    }
    return {pair, own, own.first, own.second, own.first_slot + own.first.count};
  }

  /// The row of the task's queries that a busy slot stands for.
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t query(const Task& task, std::size_t slot) const {
    if (pass == Pass::kConfirm) return claimed_rows[slot];
    return static_cast<std::uint32_t>(slot) - task.job.first_slot;
  }

  [[nodiscard]] TIEPOINT_INLINE const std::uint8_t* row(const SetView& set,
                                                        std::size_t index) const {
    return set.rows + index * format.stride;
  }

  /// Called once for each query, with all that the goal needs.
  TIEPOINT_INLINE void deliver(const Task& task, std::uint32_t query, const BestTwo& found) const {
    if (pass == Pass::kNeighbours) {
      const std::size_t at = 2 * (std::size_t{task.job.first_record} + query);
      neighbour_indices[at] = row_of(found.best);
      neighbour_indices[at + 1] = row_of(found.second);
      neighbour_distances[at] = goal.distance(found.best);
      neighbour_distances[at + 1] = goal.distance(found.second);
      return;
    }
    const bool is_accepted = goal.accepts(found);
    if (pass == Pass::kConfirm) {
      if (is_accepted && found.best == claims[task.job.first_record + query]) award(task, query);
      return;
    }
    choices[task.job.first_slot + query] =
        is_accepted && pass == Pass::kChoose ? found.best : kNoKey;
    if (is_accepted && pass == Pass::kClaim) {
      atomic_min(claims[task.job.first_record + row_of(found.best)],
                 make_key(cost_of(found.best), query));
    }
  }

  /// Gives a claimed row to the holder of its claim.
  TIEPOINT_INLINE void award(const Task& task, std::uint32_t claimed_row) const {
    const Key holder = claims[task.job.first_record + claimed_row];
    choices[task.job.first_slot + row_of(holder)] = make_key(cost_of(holder), claimed_row);
  }
};

/// A way to search.
using Searcher = std::function<void(const Search&, const Stream&)>;

/// The fastest exact search for the format and the device.
void search_exactly(const Search& search, const Stream& stream);

/// Works out every cost, one by one.
void search_plainly(const Search& search, const Stream& stream);

}  // namespace tiepoint::matching
