// Assembly lines: items pass from station to station, and all stations work at once.
#pragma once

#include <tbb/parallel_pipeline.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "tiepoint/detail/threads.h"

namespace tiepoint {

/// A station that takes one item at a time, in their order.
template <class In, class Out, class Work>
tbb::filter<In, Out> station(const Work& work) {
  return tbb::make_filter<In, Out>(tbb::filter_mode::serial_in_order, work);
}

/// A station that takes any number of items at once.
template <class In, class Out, class Work>
tbb::filter<In, Out> wide_station(const Work& work) {
  return tbb::make_filter<In, Out>(tbb::filter_mode::parallel, work);
}

/// The start of a line whose items are 0, 1, ... `count` - 1.
inline tbb::filter<void, std::size_t> count_to(std::size_t count) {
  return station<void, std::size_t>(
      [count, next = std::make_shared<std::size_t>(0)](tbb::flow_control& control) {
        if (*next == count) control.stop();
        return (*next)++;
      });
}

/// Runs a line to its end, with enough items under way to keep every thread busy.
inline void run_line(const tbb::filter<void, void>& line) {
  tbb::parallel_pipeline(2 * static_cast<std::size_t>(thread_count()), line);
}

}  // namespace tiepoint
