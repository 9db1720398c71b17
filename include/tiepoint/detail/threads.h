// The CPU's threads.
#pragma once

#include <cstddef>
#include <functional>

#include "tiepoint/portability.h"

namespace tiepoint {

/// Calls `body(begin, end)` on disjoint ranges that cover [0, count), on the pool's threads, and
/// rethrows what it throws. A range of `grain` or fewer is not split. How the ranges fall varies
/// from run to run, so no result may depend on it. Calls may nest; a thread that waits for its own
/// call takes no other work meanwhile, so locks and per-thread scratch can be held across one.
TIEPOINT_API void parallel_ranges(std::size_t count, std::size_t grain,
                                  const std::function<void(std::size_t, std::size_t)>& body);

/// Calls `body(i)` for each i in [0, count), in the same way.
template <class Body>
void parallel_for(std::size_t count, const Body& body, std::size_t grain = 1) {
  parallel_ranges(count, grain, [&body](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) body(i);
  });
}

/// Runs `work` on the calling thread, with parallel calls inside it limited to `threads` threads.
/// 0 means one for each core.
void with_threads(int threads, const std::function<void()>& work);

/// How many threads a parallel call made here can use.
int thread_count();

}  // namespace tiepoint
