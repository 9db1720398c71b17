// Brings similar descriptors of a large pool together, by a tree of k-means.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace tiepoint {

inline constexpr std::size_t kTreeRowBytes = 128;

/// Gets a row, all rows of its cell with itself among them, and its squared distance to each.
using CellVisitor = std::function<void(std::uint32_t row, std::span<const std::uint32_t> cell,
                                       std::span<const std::int32_t> distances)>;

/// Cuts `rows` of the pool, which it reorders, into cells of a few hundred, and visits each row
/// once, on any thread. The cells depend on the pool alone.
void compare_within_cells(std::span<const std::uint8_t> pool, std::span<std::uint32_t> rows,
                          const CellVisitor& visit);

}  // namespace tiepoint
