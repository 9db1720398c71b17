// Turns what the screen left of each query into all that the goal needs. An item is a slot.
#pragma once

#include "compute/chain.h"
#include "matching/plain_kernel.h"
#include "matching/screening.cuh"

namespace tiepoint::matching {

template <class S>
struct Settle {
  static constexpr int kGroupSize = S::kIsFloat ? 32 : 4;
  Search search;
  const typename S::Leads* leads;
  Slicing slicing;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t slot) const {
    follow_closely();
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    const std::uint32_t slices = slicing.slices(search);
    const BestTwo found =
        settle(group, task, query, leads + slot * slices * S::kLeadsInSlice, slices);
    if (group.rank() == 0) search.deliver(task, query, found);
  }

 private:
  template <class Group>
  __device__ static BestTwo merge(Group& group, const BestTwo& own) {
    const Key best = group.min(own.best);
    return {best, group.min(own.best == best ? own.second : own.best)};
  }

  /// The best of the other rows in the run of `hider`. A few threads share each row.
  template <class Group>
  __device__ static Key best_hidden(Group& group, const SetView& targets, const std::uint8_t* query,
                                    std::uint32_t hider) {
    constexpr int kChunks = S::kStride / 16;
    constexpr int kSharing = min(kChunks, kGroupSize);
    const std::uint32_t first = hider / kRunRows * kRunRows;
    const auto* own = reinterpret_cast<const uint4*>(query) + group.rank() % kSharing;
    const auto* others =
        reinterpret_cast<const uint4*>(targets.rows) + std::size_t{first} * kChunks + group.rank();
    std::uint32_t least = ~0U;
#pragma unroll
    for (int row = 0; row < kRunRows; row += kGroupSize / kSharing) {
      std::uint32_t cost = 0;
#pragma unroll
      for (int i = 0; i < kChunks; i += kSharing) {
        cost += S::RowKind::of_chunks(__ldg(own + i), __ldg(others + row * kChunks + i));
      }
      const int place = row + group.rank() / kSharing;
      cost =
          kSharing == kGroupSize ? group.sum(cost) : cost + group.broadcast(cost, group.rank() ^ 1);
      if (first + place != hider && first + place < targets.count)
        least = min(least, cost * kRunRows + place);
    }
    if constexpr (kSharing < kGroupSize) least = group.min(least);
    return least == ~0U ? kNoKey : make_key(least / kRunRows, first + least % kRunRows);
  }

  /// The leads are exact, but the best row hides the others of its run.
  template <class Group>
  __device__ BestTwo settle(Group& group, const Task& task, std::uint32_t query, const BestTwo* own,
                            std::uint32_t slices) const {
    const std::uint32_t norm =
        reinterpret_cast<const std::uint32_t*>(task.queries.digest)[query] >> kPlaceBits;
    BestTwo found;
    group.for_each(slices, [&](std::uint32_t i) {
      found.offer(own[i].best);
      found.offer(own[i].second);
    });
    found = merge(group, found);
    if (found.best != kNoKey) found.best += make_key(norm - kNormless, 0);
    if (found.second != kNoKey) found.second += make_key(norm - kNormless, 0);
    const Goal& goal = search.goal;
    const bool needs_second =
        goal.wants_second ||
        (goal.ratio != 0 && goal.allows(goal.distance(found.best), goal.distance(found.second)));
    if (needs_second && found.best != kNoKey) {
      found.offer(
          best_hidden(group, task.targets, search.row(task.queries, query), row_of(found.best)));
    }
    return found;
  }

  /// The two lowest bounds from `from` on, each above its place among all the query's bounds.
  template <class Group>
  __device__ static BestTwo lowest_bounds(Group& group, const FloatLeads* own, std::uint32_t slices,
                                          Key from) {
    BestTwo lowest;
    group.for_each(slices * kRunsInStrip, [&](std::uint32_t i) {
#pragma unroll
      for (std::uint32_t rank = 0; rank < 3; ++rank) {
        const float bound = own[i].bounds[rank];
        const Key key = make_key(__float_as_uint(bound), 3 * i + rank);
        if (bound < HUGE_VALF && key >= from) lowest.offer(key);
      }
    });
    return merge(group, lowest);
  }

  template <int Rows, class Group>
  __device__ static void offer_some(Group& group, const SetView& targets, const std::uint8_t* query,
                                    std::uint32_t first, BestTwo& found) {
#pragma unroll 8
    for (std::uint32_t i = 0; i < Rows; ++i) {
      const std::uint8_t* row = targets.rows + std::size_t{first + i} * S::kStride;
      const std::uint32_t cost = Floats::cost(group, query, row, S::kStride);
      found.offer(first + i < targets.count ? make_key(cost, first + i) : kNoKey);
    }
  }

  /// Offers all the rows that one thread of the screen saw.
  template <class Group>
  __device__ static void offer_all(Group& group, const SetView& targets, const std::uint8_t* query,
                                   std::uint32_t thread, std::uint32_t slices, BestTwo& found) {
    const Slice slice(targets, thread / kRunsInStrip, slices);
    for (std::uint32_t strip = slice.begin; strip < slice.end; ++strip) {
      offer_some<kRunRows>(group, targets, query,
                           strip * kStripRows + thread % kRunsInStrip * kRunRows, found);
    }
  }

  /// The leads are bounds, which are followed from the lowest up while they are within reach.
  template <class Group>
  __device__ BestTwo settle(Group& group, const Task& task, std::uint32_t row,
                            const FloatLeads* own, std::uint32_t slices) const {
    const SetView& targets = task.targets;
    const std::uint8_t* query = search.row(task.queries, row);
    const Goal& goal = search.goal;
    BestTwo found{kNoKey, targets.count > 1 ? kFarKey : kNoKey};
    if (own->slack == HUGE_VALF) {
      offer_rows<Floats>(group, query, targets, S::kStride, 0, targets.count, found);
      return found;
    }
    BestTwo next = lowest_bounds(group, own, slices, 0);
    const auto bound = [](Key key) { return __uint_as_float(cost_of(key)); };
    if (next.second != kNoKey) {
      // A target's squared norm is at most twice the query's plus twice the cost.
      const float second_at_most = (bound(next.second) + 6 * own->slack) / (1 - 4 * kHalfError);
      if (!goal.allows(goal.distance(next.best), goal.distance_at(second_at_most))) return found;
    }
    while (next.best != kNoKey && bound(next.best) <= goal.reach(found)) {
      const std::uint32_t thread = row_of(next.best) / 3;
      const std::uint32_t rank = row_of(next.best) % 3;
      if (rank < 2) {
        offer_some<kPieceRows>(group, targets, query, own[thread].first_rows[rank], found);
      } else {
        offer_all(group, targets, query, thread, slices, found);
      }
      next = next.second == kNoKey ? lowest_bounds(group, own, slices, next.best + 1)
                                   : BestTwo{next.second};
    }
    return found;
  }
};

}  // namespace tiepoint::matching
