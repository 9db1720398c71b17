// The kernels that put boxes in the order of their scores, and make Candidates of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "boxes/candidates.h"
#include "boxes/formats.h"
#include "boxes/kept_index.h"
#include "compute/chain.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::boxes {

template <class Score>
struct Ranking {
  using Key = std::conditional_t<sizeof(Score) == 4, std::uint32_t, std::uint64_t>;

  const Score* scores;
  std::uint32_t each;
  std::uint32_t* rows;  ///< Gets the row at each position.
  Results results;

  /// Rises as the score falls. Both zeros get the same, and NaN gets a place too.
  [[nodiscard]] TIEPOINT_INLINE Key key(std::uint32_t row) const {
    constexpr Key kMagnitude = std::numeric_limits<Key>::max() / 2;
    const Key bits = same_bits<Key>(scores[row] + Score(0));
    return bits > kMagnitude ? bits : bits ^ kMagnitude;
  }

  /// The first kernel calls this for each row, which saves a launch.
  TIEPOINT_INLINE void reset_results(std::uint32_t row) const {
    if (row % each == 0) results.counts[row / each] = 0;
    if (row == 0) *results.bad_row = -1;
  }
};

/// A row's rank is the number of rows ahead of it.
template <class Score>
struct CountRanks {
  static constexpr int kGroupSize = 32;
  static constexpr std::size_t kGrain = 1024;

  Ranking<Score> ranking;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    follow_closely();
    const auto row = static_cast<std::uint32_t>(item);
    const std::uint32_t first = row - row % ranking.each, earlier = row - first;
    const auto key = ranking.key(row);
    std::uint32_t ahead = 0;
    group.for_each(earlier, [&](std::uint32_t i) { ahead += ranking.key(first + i) <= key; });
    group.for_each(ranking.each - earlier,
                   [&](std::uint32_t i) { ahead += ranking.key(row + i) < key; });
    ahead = group.sum(ahead);
    if (group.rank() != 0) return;
    ranking.rows[first + ahead] = row;
    ranking.reset_results(row);
  }
};

template <class Score>
struct KeyByScore {
  static constexpr std::size_t kGrain = 16384;

  Ranking<Score> ranking;
  std::uint64_t* keys;

  TIEPOINT_HD void operator()(std::size_t row) const {
    keys[row] = ranking.key(row);
    ranking.rows[row] = row;
    ranking.reset_results(row);
  }
};

struct KeyByImage {
  static constexpr std::size_t kGrain = 16384;

  std::uint32_t each;
  const std::uint32_t* rows;
  std::uint64_t* keys;

  TIEPOINT_HD void operator()(std::size_t position) const {
    keys[position] = rows[position] / each;
  }
};

/// Checks and converts a run of an image's ranked rows, and counts the room they need in the index.
template <class Shape>
struct ReadCandidates {
  static constexpr int kGroupSize = 256;
  static constexpr std::size_t kGrain = 4;
  struct Shared {
    std::uint32_t at_level[kLevels];  ///< Counted here first, as most boxes share a few levels.
  };

  Reals boxes, scores;
  BoxFormat format;
  const std::int64_t* labels;
  double score_threshold;
  bool can_suppress;
  Candidates candidates;
  Shape* shapes;
  KeptIndex index;
  Results results;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    follow_closely();
    const std::uint32_t each = candidates.each, runs = divide_up(each, kGroupSize);
    const std::uint32_t image = item / runs, first = item % runs * kGroupSize;
    const Origin origin = origin_among(boxes, format, std::size_t{image} * each, each);
    std::uint32_t* at_level = group.shared().at_level;
    group.for_each(kLevels, [&](int level) { at_level[level] = 0; });
    group.sync();
    group.for_each(min<std::uint32_t>(kGroupSize, each - first), [&](std::uint32_t i) {
      for (std::size_t place = first + i; place < results.share; place += each) {
        results.indices[image * results.share + place] = -1;
      }
      const std::uint32_t position = image * each + first + i;
      const Bounds bounds = read(position, origin);
      candidates.bounds[position] = bounds;
      if (!index.is_used() || bounds.is_none()) return;
      const KeptIndex own = index.of_image(image);
      atomic_add(own.begins[own.bucket_of(bounds, candidates.label(position))], 1);
      atomic_add(at_level[level_of(bounds)], 1);
    });
    group.sync();
    if (!index.is_used()) return;
    group.for_each(kLevels, [&](int level) {
      if (at_level[level] == 0) return;
      atomic_add(index.of_image(image).begins[level], at_level[level]);
      index.levels[image].include(level);
    });
  }

  [[nodiscard]] TIEPOINT_INLINE Bounds read(std::uint32_t position, Origin origin) const {
    const std::uint32_t row = candidates.rows[position];
    const BoxRow box(boxes, format, row);
    const double score = value_at(scores, row);
    const bool is_valid = box.is_valid() && abs(score) <= std::numeric_limits<double>::max();
    if (!is_valid) report_bad_row(results.bad_row, row);
    if (!is_valid || score <= score_threshold) {
      candidates.rows[position] = Candidates::kLeftOut;
      candidates.areas[position] = 0;
      return Bounds::none();
    }
    if (labels != nullptr) candidates.labels[position] = labels[row];
    const auto shape = box.shape<Shape>();
    shapes[position] = shape;
    candidates.areas[position] = Outline::area_of(shape.sides());
    return can_suppress ? shape.bounds(origin) : Bounds::none();
  }
};

}  // namespace tiepoint::boxes
