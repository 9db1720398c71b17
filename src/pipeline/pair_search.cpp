#include "pipeline/pair_search.h"

#include <algorithm>
#include <map>

#include "compute/collect.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {
namespace {

constexpr std::size_t kGrowthRounds = 4;
constexpr std::size_t kEnoughPartners = 6;

constexpr std::uint32_t kStrongInliers = 50;  // A pair with fewer may be wrong, and joins nothing.
constexpr int kMostJoiningRounds = 6;
constexpr std::size_t kTrialsPerGroup = 256;

}  // namespace

PairSearch::PairSearch(Ranking ranking, PairTrial trial)
    : ranking_(std::move(ranking)), trial_(std::move(trial)), images_(ranking_.size()) {}

void PairSearch::record(const PairList& pairs, std::span<const std::uint32_t> inliers) {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const int side : {0, 1}) {
      Image& image = images_[pairs[i][side]];
      image.tried.insert(pairs[i][1 - side]);
      if (inliers[i] > 0) image.partners.emplace_back(pairs[i][1 - side], inliers[i]);
    }
  }
}

/// Tries the partners that `propose` gives for each image, and returns how many pairs those were.
template <class Propose>
std::size_t PairSearch::try_proposals(const Propose& propose) {
  const auto ask = [&](std::size_t i, auto& found) {
    const auto image = static_cast<std::uint32_t>(i);
    if (ranking_[image].empty()) return;
    for (const std::uint32_t other : propose(image)) found.push_back({image, other});
  };
  const PairList pairs = tidied(parallel_collect<ImageIds>(images_.size(), ask));
  if (!pairs.empty()) record(pairs, trial_(pairs));
  return pairs.size();
}

std::vector<std::uint32_t> PairSearch::next_partners(std::uint32_t image, std::size_t count) const {
  const Image& own = images_[image];
  std::map<std::uint32_t, std::uint64_t> shared;
  for (const auto& [partner, near] : own.partners) {
    for (const auto& [other, far] : images_[partner].partners) {
      if (other != image && !own.tried.contains(other)) shared[other] += std::uint64_t{near} * far;
    }
  }
  std::vector<std::uint32_t> proposed;
  // Shortcuts get a quarter of the trials, and all that the partners leave.
  const std::size_t shortcuts = max(divide_up(count, 4), count - min(count, shared.size()));
  for (const std::uint32_t other : ranking_[image]) {
    if (proposed.size() == shortcuts) break;
    if (!own.tried.contains(other) && !shared.contains(other)) proposed.push_back(other);
  }
  std::vector<std::pair<std::uint32_t, std::uint64_t>> best(shared.begin(), shared.end());
  std::ranges::stable_sort(best, std::greater(), [](const auto& each) { return each.second; });
  best.resize(min(best.size(), count - proposed.size()));
  for (const auto& [other, score] : best) proposed.push_back(other);
  return proposed;
}

void PairSearch::grow(std::size_t budget) {
  const std::size_t first_count = divide_up(budget, 3);
  try_proposals([&](std::uint32_t image) {
    std::vector<std::uint32_t> top = ranking_[image];
    top.resize(min(first_count, top.size()));
    std::erase_if(top, [&](std::uint32_t other) { return images_[image].tried.contains(other); });
    return top;
  });
  budget -= first_count;

  std::vector<std::size_t> partners_before(images_.size());
  for (std::size_t round = 0; round < kGrowthRounds && budget > 0; ++round) {
    const std::size_t count = divide_up(budget, kGrowthRounds - round);
    budget -= count;
    try_proposals([&](std::uint32_t image) {
      const std::size_t partners = images_[image].partners.size();
      const bool has_gained = std::exchange(partners_before[image], partners) < partners;
      return has_gained || partners < kEnoughPartners ? next_partners(image, count)
                                                      : std::vector<std::uint32_t>();
    });
  }
}

/// For each image, the lowest one that a chain of strong pairs links it to.
std::vector<std::uint32_t> PairSearch::groups() const {
  std::vector<std::uint32_t> groups(images_.size(), kNoId);
  for (std::uint32_t lowest = 0; lowest < groups.size(); ++lowest) {
    for (std::vector<std::uint32_t> open{lowest}; !open.empty();) {
      const std::uint32_t image = open.back();
      open.pop_back();
      if (groups[image] != kNoId) continue;
      groups[image] = lowest;
      for (const auto& [partner, inliers] : images_[image].partners) {
        if (inliers >= kStrongInliers) open.push_back(partner);
      }
    }
  }
  return groups;
}

void PairSearch::join_groups() {
  for (int round = 0; round < kMostJoiningRounds; ++round) {
    const std::vector<std::uint32_t> group_of = groups();
    std::vector<std::size_t> sizes(images_.size());
    for (const std::uint32_t group : group_of) ++sizes[group];
    const auto largest = std::ranges::max_element(sizes) - sizes.begin();
    const std::size_t tried = try_proposals([&](std::uint32_t image) {
      const std::uint32_t group = group_of[image];
      const std::size_t count = std::clamp<std::size_t>(kTrialsPerGroup / sizes[group], 2, 16);
      std::vector<std::uint32_t> others;
      for (const std::uint32_t other : ranking_[image]) {
        if (group == largest || others.size() == count) break;
        if (group_of[other] != group && !images_[image].tried.contains(other)) {
          others.push_back(other);
        }
      }
      return others;
    });
    if (tried == 0) return;
  }
}

}  // namespace tiepoint
