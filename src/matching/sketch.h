// A set's digest on the CPU: a short sketch of each row, from which a 16-bit score bounds its cost
// from below.
//
// Under L2 a row is centred, projected on the set's first principal axes, scaled, pulled into a
// ball and a box, and rounded to bytes. Only the rounding can move two rows apart, and by a known
// amount, so the bound holds for any data; the axes only make it tight. SIFT needs about 32. Bits
// are spread out to a nibble a byte, and their score is their cost, or just below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "matching/scorers.h"
#include "matching/set.h"
#include "tiepoint/scalar.h"

namespace tiepoint::matching {

/// Above any row's score: that of the padding.
inline constexpr std::uint16_t kNoScore = 0xffff;

/// Empty where the plain search is as fast: for few rows, or very long ones.
Buffer<std::byte> make_sketch(const SetView& set, const Format& format);

/// Relates one query's scores to its costs.
struct ScoreBound {
  bool is_cost = true;  ///< Whether scores are in the unit of costs, as they are for bits.
  float scale = 1;      ///< Of distances, from rows to sketches.
  float margin = 0;     ///< What rounding can add to a distance between sketches.
  float offset = 0;     ///< The score at no distance.

  /// No row whose cost is at most `cost` scores more.
  [[nodiscard]] int highest_score(float cost) const {
    const float score = is_cost ? cost : offset + square(scale * sqrt(cost) + margin) / 2;
    return static_cast<int>(min<float>(score, kNoScore - 1));
  }
};

/// Reads what make_sketch() made.
class Sketch {
 public:
  struct Header;

  Sketch(const SetView& set, const Format& format);

  /// With what the targets determine filled in.
  [[nodiscard]] ScoreTable table() const;

  /// Sketches kScoredQueries rows as queries of this set.
  void sketch_queries(std::span<const std::uint8_t* const> rows, std::uint8_t* sketches,
                      ScoreBound* bounds) const;

 private:
  SetView set_;
  Format format_;
  const Header* header_;
};

}  // namespace tiepoint::matching
