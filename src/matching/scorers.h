// The CPU's inner loops, which score a few queries against all of a set's sketch (see sketch.h).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "matching/set.h"

namespace tiepoint::matching {

inline constexpr std::size_t kScoredQueries = 8;

/// Sketches under L2 lie in [-kSketchLimit, kSketchLimit]. Those of queries have it added, and then
/// a sum of two products still fits 16 bits.
inline constexpr int kSketchLimit = 90;

struct ScoreTable {
  std::size_t length;  ///< Bytes in one sketch: a multiple of 8.
  std::size_t strips;
  const std::uint8_t* queries;  ///< [query][length]
  /// For products [strip][length / 2][row][2], signed; for nibbles [strip][length][row].
  const std::uint8_t* targets;
  const std::uint16_t* biases;  ///< [strip][row]

  std::uint16_t* scores;  ///< Out: [strip][query][row]
  std::uint16_t* minima;  ///< Out: the least score of each strip, [query][minima_stride]
  std::size_t minima_stride;

  [[nodiscard]] std::uint16_t* scores_of(std::size_t strip, std::size_t query) const {
    return scores + (strip * kScoredQueries + query) * kStripRows;
  }
};

/// A score is the row's bias plus a sum over the sketch, modulo 2¹⁶. A sum of differing bits
/// may fall a little short.
struct Scorer {
  void (*sum_products)(const ScoreTable&);
  void (*sum_differing_bits)(const ScoreTable&);
};

/// Those that this machine can run, from the portable one to the fastest.
std::span<const Scorer> scorers();

inline const Scorer& best_scorer() { return scorers().back(); }

}  // namespace tiepoint::matching
