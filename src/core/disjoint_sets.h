// Groups that only ever merge.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace tiepoint {

/// Of the numbers below a count, each of which starts alone.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count), sizes_(count, 1) {
    std::ranges::iota(parents_, 0);
  }

  /// The one member that names the whole set.
  std::uint32_t root(std::uint32_t member) {
    for (; parents_[member] != member; member = parents_[member]) {
      parents_[member] = parents_[parents_[member]];
    }
    return member;
  }

  std::uint32_t size_of(std::uint32_t member) { return sizes_[root(member)]; }

  /// Returns whether they were apart.
  bool join(std::uint32_t a, std::uint32_t b) {
    a = root(a);
    b = root(b);
    if (a == b) return false;
    if (sizes_[a] < sizes_[b]) std::swap(a, b);
    parents_[b] = a;
    sizes_[a] += sizes_[b];
    return true;
  }

 private:
  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> sizes_;
};

}  // namespace tiepoint
