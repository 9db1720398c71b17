// Cutting a graph into compact groups of about one size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tiepoint {

struct Bond {
  std::array<std::uint32_t, 2> ends;
  double strength;  ///< A whole number, so that sums do not depend on their order.
};

/// Low enough for groups to grow in all directions.
inline constexpr double kCompactShare = 0.3;

/// Groups of `members`, held together by their strongest bonds, which join members alone. Most have
/// from half of `size` to all of it, and none has over half as many more. Each rises.
/// A group grows only across a bond that has `least_share` of the strength of its strongest one, as
/// a weaker one may be false.
std::vector<std::vector<std::uint32_t>> cluster_by_bonds(std::span<const std::uint32_t> members,
                                                         std::span<const Bond> bonds,
                                                         std::size_t size,
                                                         double least_share = kCompactShare);

}  // namespace tiepoint
