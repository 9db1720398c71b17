// Nearest-neighbour matching of descriptors. It is exact unless asked to be otherwise.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "tiepoint/buffer.h"
#include "tiepoint/descriptors.h"

namespace tiepoint {

/// Rows of the first and of the second set of a pair.
struct Match {
  std::uint32_t first, second;
  friend bool operator==(Match, Match) = default;
};

/// Each descriptor of the first set chooses its nearest in the second; ties go to the lower index.
/// The choice is a match if it passes all of these filters.
struct MatchOptions {
  /// In (0, 1]. The distance must be below `ratio` times that of the second nearest, in float
  /// arithmetic. Where there is no second, there is no match.
  std::optional<float> ratio = 0.8F;

  /// The chosen one must choose this one too, and pass the ratio test as well.
  bool mutual = true;

  /// Of those that pass the other filters and chose the same, only the closest stays. `mutual`
  /// implies it.
  bool one_to_one = false;

  /// The distance must be at most this.
  float max_distance = std::numeric_limits<float>::infinity();

  /// Searches by cascade hashing, in sets that were prepared as `hashed`. It may miss a nearest or
  /// a second nearest, and so both lose matches and let others pass. Distances stay true.
  bool approximate = false;
};

struct SetPair {
  DescriptorSet first, second;
};

/// The matches of a list of pairs, in the stream's memory. Those of pair p are at
/// [offsets[p], offsets[p + 1]), by rising first index.
struct TIEPOINT_API Matches {
  Buffer<Match> indices;          ///< Longer than the last offset, until trim().
  Buffer<float> distances;        ///< One for each of `indices`. Not squared.
  Buffer<std::uint32_t> offsets;  ///< One more than there are pairs.

  /// Synchronises the stream, and cuts `indices` and `distances` to the matches found.
  void trim();
};

/// Matches pairs of any sizes at once, without waiting for the GPU. The result reserves 12 bytes
/// for each match that there could be, and the call about 20 more (60 for floats) for each
/// descriptor of each pair.
TIEPOINT_API Matches match(std::span<const SetPair> pairs, const MatchOptions& options,
                           const Stream& stream);

/// The same, for one pair.
TIEPOINT_API Matches match(const DescriptorSet& first, const DescriptorSet& second,
                           const MatchOptions& options, const Stream& stream);

/// The nearest and second nearest, in the second set, of each descriptor of the first.
struct Neighbours {
  static constexpr std::uint32_t kNone = 0xffffffff;  ///< Its distance is infinite.

  Buffer<std::uint32_t> indices;     ///< Two for each descriptor, the nearest first.
  Buffer<float> distances;           ///< One for each of `indices`.
  std::vector<std::size_t> offsets;  ///< On the host: how many descriptors precede each pair.
};

/// For both directions, list a pair both ways round. Does not wait for the GPU.
TIEPOINT_API Neighbours nearest(std::span<const SetPair> pairs, const Stream& stream);

}  // namespace tiepoint
