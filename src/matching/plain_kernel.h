// The plain search, which serves every format on every device.
#pragma once

#include "matching/search.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::matching {

/// Offers a query the targets [begin, end).
template <class RowKind, class Group>
TIEPOINT_INLINE void offer_rows(Group& group, const std::uint8_t* query, const SetView& targets,
                                std::uint32_t stride, std::uint32_t begin, std::uint32_t end,
                                BestTwo& found) {
  for (std::uint32_t row = begin; row < end; ++row) {
    const std::uint8_t* target = targets.rows + std::size_t{row} * stride;
    found.offer(make_key(RowKind::cost(group, query, target, stride), row));
  }
}

/// An item is a slot.
template <class RowKind>
struct SearchPlainly {
  static constexpr int kGroupSize = kCostThreads;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 16;
  Search search;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    BestTwo found;
    offer_rows<RowKind>(group, search.row(task.queries, query), task.targets, search.format.stride,
                        0, task.targets.count, found);
    if (group.rank() == 0) search.deliver(task, query, found);
  }
};

}  // namespace tiepoint::matching
