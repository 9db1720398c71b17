#include "compute/threads.h"

#include <tbb/blocked_range.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "tiepoint/interrupt.h"

namespace tiepoint {

void parallel_ranges(std::size_t count, std::size_t grain,
                     const std::function<void(std::size_t, std::size_t)>& body) {
  if (count == 0) return;
  if (count <= grain) {
    body(0, count);
    return;
  }
  tbb::this_task_arena::isolate([&] {
    // Isolated, so that an exception elsewhere cannot cancel this loop and leave it half done.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(
        tbb::blocked_range<std::size_t>(0, count, grain),
        [&body](const auto& range) {
          InterruptCheck::poll();
          body(range.begin(), range.end());
        },
        context);
  });
}

void with_threads(int threads, const std::function<void()>& work) {
  if (threads == 0) {
    work();
    return;
  }
  tbb::task_arena(std::min(threads, tbb::info::default_concurrency())).execute(work);
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace tiepoint
