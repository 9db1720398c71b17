// The middle of a list.
#pragma once

#include <algorithm>
#include <vector>

namespace tiepoint {

/// The upper of the two, for an even count. There must be a value.
inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tiepoint
