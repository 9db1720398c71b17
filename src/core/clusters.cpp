#include "core/clusters.h"

#include <algorithm>

#include "core/disjoint_sets.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

/// All bonds between two groups.
struct Border {
  std::array<std::uint32_t, 2> groups;
  double strongest;
  double weight;  ///< Squares of strengths, so that many weak bonds count for little.
};

/// Names the groups by their roots, and leaves one border between any two.
void gather(std::vector<Border>& borders, DisjointSets& groups) {
  for (Border& border : borders) {
    for (std::uint32_t& group : border.groups) group = groups.root(group);
    std::ranges::sort(border.groups);
  }
  std::erase_if(borders, [](const Border& each) { return each.groups[0] == each.groups[1]; });
  std::ranges::sort(borders, {}, &Border::groups);
  std::vector<Border> joint;
  for (const Border& border : borders) {
    if (joint.empty() || joint.back().groups != border.groups) {
      joint.push_back(border);
    } else {
      joint.back().strongest = max(joint.back().strongest, border.strongest);
      joint.back().weight += border.weight;
    }
  }
  borders = std::move(joint);
}

/// Merges groups in twos, and returns whether there were any. `fits` is given their sizes.
template <class Fits>
bool pair_off(std::vector<Border>& borders, DisjointSets& groups, std::size_t count,
              const Fits& fits) {
  constexpr double kLeastShare =
      0.3;  // Of a group's strongest bond: a weaker one may be a false one.
  gather(borders, groups);
  std::vector<double> strongest(count);
  for (const Border& border : borders) {
    for (const std::uint32_t group : border.groups) {
      strongest[group] = max(strongest[group], border.strongest);
    }
  }
  std::ranges::stable_sort(borders, std::greater(), [&](const Border& border) {
    return border.weight / min(groups.size_of(border.groups[0]), groups.size_of(border.groups[1]));
  });
  std::vector<bool> is_taken(count);
  bool has_merged = false;
  for (const Border& border : borders) {
    auto [small, large] = border.groups;
    if (is_taken[small] || is_taken[large]) continue;
    if (groups.size_of(small) > groups.size_of(large)) std::swap(small, large);
    if (!fits(groups.size_of(small), groups.size_of(large))) continue;
    if (border.strongest < kLeastShare * strongest[small]) continue;
    is_taken[small] = is_taken[large] = true;
    has_merged = groups.join(small, large);
  }
  return has_merged;
}

}  // namespace

std::vector<std::vector<std::uint32_t>> cluster_by_bonds(std::span<const std::uint32_t> members,
                                                         std::span<const Bond> bonds,
                                                         std::size_t size) {
  if (members.empty()) return {};
  const std::size_t count = std::ranges::max(members) + 1;
  std::vector<Border> borders;
  borders.reserve(bonds.size());
  for (const auto& [ends, strength] : bonds) borders.push_back({ends, strength, square(strength)});
  DisjointSets groups(count);
  const auto fits = [&](std::size_t small, std::size_t large) { return small + large <= size; };
  const auto is_a_scrap = [&](std::size_t small, std::size_t large) {
    return 3 * small < size && 2 * (small + large) <= 3 * size;
  };
  while (pair_off(borders, groups, count, fits) || pair_off(borders, groups, count, is_a_scrap)) {
  }

  std::vector<std::vector<std::uint32_t>> parts(count);
  for (const std::uint32_t member : members) parts[groups.root(member)].push_back(member);
  for (std::vector<std::uint32_t>& part : parts) std::ranges::sort(part);
  std::erase_if(parts, [](const auto& part) { return part.empty(); });
  return parts;
}

}  // namespace tiepoint
