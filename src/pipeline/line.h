// Assembly lines: items pass from station to station, and all stations work at once.
#pragma once

#include <tbb/parallel_pipeline.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <utility>

#include "tiepoint/detail/threads.h"

namespace tiepoint {

/// The first exception on a line. TBB would leak the items that wait between stations if it saw
/// one, so they run out empty instead.
struct LineFault {
  std::atomic<bool> has_happened = false;
  std::exception_ptr cause;
};

/// One station, or several that `&` has joined.
template <class In, class Out>
struct Stations {
  std::function<tbb::filter<In, Out>(LineFault&)> build;
};

template <class In, class Between, class Out>
Stations<In, Out> operator&(const Stations<In, Between>& first,
                            const Stations<Between, Out>& next) {
  return {[first, next](LineFault& fault) { return first.build(fault) & next.build(fault); }};
}

/// A station that takes one item at a time, in their order, unless `mode` says otherwise.
template <class In, class Out, class Work>
Stations<In, Out> station(const Work& work,
                          tbb::filter_mode mode = tbb::filter_mode::serial_in_order) {
  return {[work, mode](LineFault& fault) {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): TBB moves it in, and some work keeps it.
    return tbb::make_filter<In, Out>(mode, [work, &fault](In item) -> Out {
      try {
        if (!fault.has_happened) return work(std::move(item));
      } catch (...) {
        if (!fault.has_happened.exchange(true)) fault.cause = std::current_exception();
      }
      return Out();
    });
  }};
}

/// A station that takes any number of items at once.
template <class In, class Out, class Work>
Stations<In, Out> wide_station(const Work& work) {
  return station<In, Out>(work, tbb::filter_mode::parallel);
}

/// The start of a line whose items are 0, 1, ... `count` - 1.
inline Stations<void, std::size_t> count_to(std::size_t count) {
  return {[count](LineFault& fault) {
    return tbb::make_filter<void, std::size_t>(
        tbb::filter_mode::serial_in_order,
        [count, &fault, next = std::make_shared<std::size_t>(0)](tbb::flow_control& control) {
          if (*next == count || fault.has_happened) control.stop();
          return (*next)++;
        });
  }};
}

/// Runs a line to its end, with enough items under way to keep every thread busy. Throws what a
/// station threw first.
inline void run_line(const Stations<void, void>& line) {
  LineFault fault;
  tbb::parallel_pipeline(2 * static_cast<std::size_t>(thread_count()), line.build(fault));
  if (fault.cause) std::rethrow_exception(fault.cause);
}

}  // namespace tiepoint
