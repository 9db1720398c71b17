// Work for a GPU that may be short of memory. A call of it that throws must be fit to repeat.
#pragma once

#include <cstddef>
#include <span>

#include "compute/gpu_memory.h"
#include "tiepoint/scalar.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Calls `work(an amount, a stream)`, where less takes less memory, and returns the amount that was
/// done: `most`, or else a quarter of the last that did not fit. Below `least`, which is 1 or more,
/// the CPU does `most`.
template <class Work>
std::size_t as_much_as_fits(std::size_t most, std::size_t least, const Stream& stream,
                            const Work& work) {
  for (std::size_t amount = most; amount >= least;) {
    try {
      work(amount, stream);
      return amount;
    } catch (const GpuMemoryError&) {
      amount /= 4;
    }
  }
  work(most, Stream());
  return most;
}

/// Calls `work(some items, a stream)` until all are done.
template <class Item, class Work>
void in_batches_that_fit(std::span<Item> items, const Stream& stream, const Work& work) {
  for (std::size_t size = items.size(); !items.empty(); items = items.subspan(size)) {
    size = as_much_as_fits(
        min(size, items.size()), 1, stream,
        [&](std::size_t count, const Stream& where) { work(items.first(count), where); });
  }
}

}  // namespace tiepoint
