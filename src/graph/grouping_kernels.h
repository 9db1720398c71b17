// The kernels behind grouping.h.
#pragma once

#include "graph/grouping.h"

namespace tiepoint::graph {

struct CountUp {
  Index* values;
  TIEPOINT_HD void operator()(std::size_t i) const { values[i] = static_cast<Index>(i); }
};

/// The end of the keys counts as a start too.
struct MarkRunStarts {
  std::span<const Key> keys;
  std::size_t longest_mask;
  Index* marks;

  TIEPOINT_HD void operator()(std::size_t i) const {
    marks[i] = (i & longest_mask) == 0 || i >= keys.size() || keys[i] != keys[i - 1] ? 1 : 0;
  }
};

struct ListRunStarts {
  const Index* marks_before;
  Index* starts;

  TIEPOINT_HD void operator()(std::size_t i) const {
    if (marks_before[i + 1] != marks_before[i]) starts[marks_before[i]] = static_cast<Index>(i);
  }
};

struct ListGroupStarts {
  std::span<const Key> keys;
  int shift;
  Key groups;
  Index* starts;

  TIEPOINT_HD void operator()(std::size_t i) const {
    const Key last = i < keys.size() ? min(keys[i] >> shift, groups) : groups;
    for (Key group = i == 0 ? 0 : (keys[i - 1] >> shift) + 1; group <= last; ++group) {
      starts[group] = static_cast<Index>(i);
    }
  }
};

}  // namespace tiepoint::graph
