// Sets of ids.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace tiepoint {

/// Each id once, in rising order. Where ids are dense, a bit for each beats sorting.
inline std::vector<std::uint32_t> distinct(std::vector<std::uint32_t> ids) {
  if (ids.empty()) return ids;
  const auto [least, most] = std::ranges::minmax(ids);
  const std::size_t word_count = (most - least) / 32 + 1;
  if (word_count > 32 * ids.size()) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
  }
  std::vector<std::uint32_t> words(word_count);
  for (const std::uint32_t id : ids) words[(id - least) / 32] |= 1U << ((id - least) % 32);
  ids.clear();
  for (std::uint32_t word = 0; word < words.size(); ++word) {
    for (std::uint32_t bits = words[word]; bits != 0; bits &= bits - 1) {
      ids.push_back(least + 32 * word + std::countr_zero(bits));
    }
  }
  return ids;
}

}  // namespace tiepoint
