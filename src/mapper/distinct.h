// Sets of ids.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace tiepoint {

/// Each id once, in rising order. Ids are dense, so a bit for each beats sorting.
inline std::vector<std::uint32_t> distinct(std::vector<std::uint32_t> ids) {
  if (ids.empty()) return ids;
  std::vector<std::uint32_t> words(std::ranges::max(ids) / 32 + 1);
  for (const std::uint32_t id : ids) words[id / 32] |= 1U << (id % 32);
  ids.clear();
  for (std::uint32_t word = 0; word < words.size(); ++word) {
    for (std::uint32_t bits = words[word]; bits != 0; bits &= bits - 1) {
      ids.push_back(32 * word + std::countr_zero(bits));
    }
  }
  return ids;
}

}  // namespace tiepoint
