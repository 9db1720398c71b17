#include "tiepoint/detail/threads.h"

#include <tbb/blocked_range.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>

#include "core/fail.h"
#include "tiepoint/interrupt.h"

namespace tiepoint {
namespace {

/// A thread's range grows with the job, so it goes in steps of some milliseconds, between which the
/// job can be interrupted.
void run_in_steps(const tbb::blocked_range<std::size_t>& range,
                  const std::function<void(std::size_t, std::size_t)>& body,
                  tbb::task_group_context& context) {
  using Clock = std::chrono::steady_clock;
  std::size_t step = range.grainsize();
  for (std::size_t begin = range.begin(); begin < range.end();) {
    if (context.is_group_execution_cancelled()) return;
    InterruptCheck::poll();
    const std::size_t end = std::min(begin + step, range.end());
    const auto start = Clock::now();
    body(begin, end);
    if (Clock::now() - start < std::chrono::milliseconds(2)) step *= 16;
    begin = end;
  }
}

}  // namespace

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
        [&](const auto& range) { run_in_steps(range, body, context); }, context);
  });
}

void with_threads(int threads, const std::function<void()>& work) {
  if (threads < 0) fail("threads is {}: expected 0, for all cores, or more", threads);
  if (threads == 0) {
    work();
    return;
  }
  tbb::task_arena(std::min(threads, tbb::info::default_concurrency())).execute(work);
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace tiepoint
