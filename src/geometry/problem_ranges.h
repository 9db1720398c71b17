// The check that every batch of problems passes first.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/fail.h"
#include "geometry/kernels.h"

namespace tiepoint {

/// The problems' ranges in arrays of the given lengths, which must agree.
template <class Problem>
std::vector<IndexRange> checked_ranges(std::span<const Problem> problems, std::size_t length,
                                       std::size_t other_length, std::size_t mask_length) {
  if (other_length != length || mask_length != length) {
    fail("the two arrays of correspondences and their mask must be equally long, not {}, {} and {}",
         length, other_length, mask_length);
  }
  if (length > std::numeric_limits<std::int32_t>::max()) {
    fail("{} correspondences are too many for one batch; split it below 2^31", length);
  }
  std::vector<IndexRange> ranges;
  ranges.reserve(problems.size());
  for (const Problem& problem : problems) {
    if (std::size_t{problem.first} + problem.count > length) {
      fail("problem {} takes {} correspondences from index {}, but there are only {}",
           ranges.size(), problem.count, problem.first, length);
    }
    if (!(problem.max_error > 0)) {
      fail("max_error of problem {} must be positive, not {}", ranges.size(), problem.max_error);
    }
    ranges.push_back({problem.first, problem.count});
  }
  return ranges;
}

}  // namespace tiepoint
