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

/// For each group, the most that any of its borders has.
std::vector<double> most_by_group(std::span<const Border> borders, double Border::* measure,
                                  std::size_t count) {
  std::vector<double> most(count);
  for (const Border& border : borders) {
    for (const std::uint32_t group : border.groups) most[group] = max(most[group], border.*measure);
  }
  return most;
}

/// Merges groups in twos, and returns whether there were any. `fits` is given their sizes.
template <class Fits>
bool pair_off(std::vector<Border>& borders, DisjointSets& groups, std::size_t count,
              double least_share, const Fits& fits) {
  gather(borders, groups);
  const auto sizes_of = [&](const Border& border) {
    return std::ranges::minmax(
        {groups.size_of(border.groups[0]), groups.size_of(border.groups[1])});
  };
  // The smaller group has the say, and both if they are of a size.
  const auto falls_short = [&](const Border& border, double value, std::span<const double> most) {
    return std::ranges::any_of(border.groups, [&](std::uint32_t group) {
      return groups.size_of(group) == sizes_of(border).min && value < most[group];
    });
  };
  const std::vector<double> strongest = most_by_group(borders, &Border::strongest, count);
  std::vector<Border> open = borders;
  std::erase_if(open, [&](const Border& border) {
    const auto [small, large] = sizes_of(border);
    return !fits(small, large) || falls_short(border, border.strongest / least_share, strongest);
  });
  // A group whose best partner is taken waits for it, unless another is nearly as good.
  const std::vector<double> heaviest = most_by_group(open, &Border::weight, count);
  std::erase_if(open,
                [&](const Border& each) { return falls_short(each, 2 * each.weight, heaviest); });
  std::ranges::stable_sort(open, std::greater(),
                           [&](const Border& each) { return each.weight / sizes_of(each).min; });
  std::vector<bool> is_taken(count);
  for (const Border& border : open) {
    const auto [a, b] = border.groups;
    if (is_taken[a] || is_taken[b]) continue;
    is_taken[a] = is_taken[b] = true;
    groups.join(a, b);
  }
  return !open.empty();
}

}  // namespace

std::vector<std::vector<std::uint32_t>> cluster_by_bonds(std::span<const std::uint32_t> members,
                                                         std::span<const Bond> bonds,
                                                         std::size_t size, double least_share) {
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
  while (pair_off(borders, groups, count, least_share, fits) ||
         pair_off(borders, groups, count, least_share, is_a_scrap)) {
  }

  std::vector<std::vector<std::uint32_t>> parts(count);
  for (const std::uint32_t member : members) parts[groups.root(member)].push_back(member);
  for (std::vector<std::uint32_t>& part : parts) std::ranges::sort(part);
  std::erase_if(parts, [](const auto& part) { return part.empty(); });
  return parts;
}

}  // namespace tiepoint
