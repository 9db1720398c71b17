// Turns what the screen left of each query into all that the goal needs. An item is a slot.
#pragma once

#include "matching/plain_kernel.h"
#include "matching/screen_kernel.cuh"

namespace tiepoint::matching {

template <class S>
struct Settle {
  static constexpr int kGroupSize = kCostThreads;
  Search search;
  const typename S::Leads* leads;
  std::uint32_t slices;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    const BestTwo found = settle(group, task.targets, search.row(task.queries, query),
                                 leads + slot * slices * S::kLeadsInSlice);
    if (group.rank() == 0) search.deliver(task, query, found);
  }

 private:
  template <class Group>
  __device__ static BestTwo merge(Group& group, const BestTwo& own) {
    const Key best = group.min(own.best);
    return {best, group.min(own.best == best ? own.second : own.best)};
  }

  template <class Group>
  __device__ static void offer_run(Group& group, const SetView& targets, const std::uint8_t* query,
                                   std::uint32_t run, BestTwo& found) {
    const std::uint8_t* rows = targets.rows + std::size_t{run} * kRunRows * S::kStride;
#pragma unroll(S::kIsFloat ? 4 : kRunRows)
    for (std::uint32_t i = 0; i < kRunRows; ++i) {
      const std::uint32_t row = run * kRunRows + i;
      const std::uint32_t cost = S::RowKind::cost(group, query, rows + i * S::kStride, S::kStride);
      found.offer(row < targets.count ? make_key(cost, row) : kNoKey);
    }
  }

  /// The leads are exact, but the best row hides the others of its run.
  template <class Group>
  __device__ BestTwo settle(Group& group, const SetView& targets, const std::uint8_t* query,
                            const BestTwo* own) const {
    BestTwo found;
    group.for_each(slices, [&](std::uint32_t i) {
      found.offer(own[i].best);
      found.offer(own[i].second);
    });
    found = merge(group, found);
    const Goal& goal = search.goal;
    const bool needs_second =
        goal.wants_second ||
        (goal.ratio != 0 && goal.allows(goal.distance(found.best), goal.distance(found.second)));
    if (needs_second && found.best != kNoKey) {
      offer_run(group, targets, query, row_of(found.best) / kRunRows, found);
    }
    return found;
  }

  /// The two lowest bounds from `from` on, each above its place among all the query's bounds.
  template <class Group>
  __device__ BestTwo lowest_bounds(Group& group, const FloatLeads* own, Key from) const {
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

  /// Offers all the runs that one thread of the screen saw.
  template <class Group>
  __device__ void offer_all(Group& group, const SetView& targets, const std::uint8_t* query,
                            std::uint32_t thread, std::uint32_t run, bool is_all,
                            BestTwo& found) const {
    const Slice slice(targets, thread / kRunsInStrip, slices);
    const std::uint32_t begin = is_all ? slice.begin * kRunsInStrip + thread % kRunsInStrip : run;
    const std::uint32_t end = is_all ? slice.end * kRunsInStrip : run + 1;
    for (std::uint32_t each = begin; each < end; each += kRunsInStrip) {
      offer_run(group, targets, query, each, found);
    }
  }

  /// The leads are bounds, which are followed from the lowest up while they are within reach.
  template <class Group>
  __device__ BestTwo settle(Group& group, const SetView& targets, const std::uint8_t* query,
                            const FloatLeads* own) const {
    const Goal& goal = search.goal;
    BestTwo found{kNoKey, targets.count > 1 ? kFarKey : kNoKey};
    if (own->slack == HUGE_VALF) {
      offer_rows<Floats>(group, query, targets, S::kStride, 0, targets.count, found);
      return found;
    }
    BestTwo next = lowest_bounds(group, own, 0);
    const auto bound = [](Key key) { return __uint_as_float(cost_of(key)); };
    if (next.second != kNoKey) {
      // A target's squared norm is at most twice the query's plus twice the cost.
      const float second_at_most = (bound(next.second) + 6 * own->slack) / (1 - 4 * kHalfError);
      if (!goal.allows(goal.distance(next.best), goal.distance_at(second_at_most))) return found;
    }
    while (next.best != kNoKey && bound(next.best) <= goal.reach(found)) {
      const std::uint32_t thread = row_of(next.best) / 3;
      const std::uint32_t rank = row_of(next.best) % 3;
      offer_all(group, targets, query, thread, own[thread].runs[rank % 2], rank == 2, found);
      next =
          next.second == kNoKey ? lowest_bounds(group, own, next.best + 1) : BestTwo{next.second};
    }
    return found;
  }
};

}  // namespace tiepoint::matching
