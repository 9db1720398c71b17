// How far apart places are, by the steps that are known between them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

namespace tiepoint {

class Ways {
 public:
  explicit Ways(std::size_t places) : steps_(places) {}

  /// A step that goes both ways.
  void add(std::uint32_t a, std::uint32_t b, double length) {
    steps_[a].emplace_back(length, b);
    steps_[b].emplace_back(length, a);
  }

  [[nodiscard]] bool share_a_neighbour(std::uint32_t a, std::uint32_t b) const {
    return std::ranges::find_first_of(steps_[a], steps_[b], {}, &Step::second, &Step::second) !=
           steps_[a].end();
  }

  /// To each place; infinite where there is no way.
  [[nodiscard]] std::vector<double> distances_from(std::uint32_t start) const {
    std::vector<double> distances(steps_.size(), HUGE_VAL);
    std::priority_queue<Step, std::vector<Step>, std::greater<>> open;
    for (open.emplace(0, start); !open.empty();) {
      const auto [distance, place] = open.top();
      open.pop();
      if (distances[place] != HUGE_VAL) continue;
      distances[place] = distance;
      for (const auto& [length, next] : steps_[place]) {
        if (distances[next] == HUGE_VAL) open.emplace(distance + length, next);
      }
    }
    return distances;
  }

 private:
  using Step = std::pair<double, std::uint32_t>;  // How far, and where to.
  std::vector<std::vector<Step>> steps_;
};

}  // namespace tiepoint
