// What a search must find out about a query, and so how far from it the search must look.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "tiepoint/scalar.h"

namespace tiepoint::matching {

/// A cost above a row's index, so that the lower of two is the nearer, or on a tie the earlier.
using Key = std::uint64_t;
inline constexpr Key kNoKey = ~Key{0};
/// Stands for a row that exists, but was out of reach.
inline constexpr Key kFarKey = kNoKey - 1;

TIEPOINT_INLINE Key make_key(std::uint32_t cost, std::uint32_t row) {
  return Key{cost} << 32U | row;
}
TIEPOINT_INLINE std::uint32_t cost_of(Key key) { return static_cast<std::uint32_t>(key >> 32U); }
TIEPOINT_INLINE std::uint32_t row_of(Key key) { return static_cast<std::uint32_t>(key); }

struct alignas(16) BestTwo {
  Key best = kNoKey;
  Key second = kNoKey;

  /// Offering a key again changes nothing.
  TIEPOINT_INLINE void offer(Key key) {
    if (key != best) second = min(second, max(key, best));
    best = min(best, key);
  }
};

struct Goal {
  bool has_float_costs = false;
  bool takes_root = true;
  float unit = 1;  ///< A distance is this times the cost, or its root.

  bool wants_second = false;  ///< For its own sake, not only for the ratio test.
  float ratio = 0;            ///< 0 for no ratio test.
  float max_distance = HUGE_VALF;

  [[nodiscard]] TIEPOINT_INLINE float distance(Key key) const {
    if (key >= kFarKey) return HUGE_VALF;
    const std::uint32_t cost = cost_of(key);
    return distance_at(has_float_costs ? std::bit_cast<float>(cost) : static_cast<float>(cost));
  }
  [[nodiscard]] TIEPOINT_INLINE float distance_at(float cost) const {
    return unit * (takes_root ? sqrt(cost) : cost);
  }

  [[nodiscard]] TIEPOINT_INLINE bool allows(float best, float second) const {
    return best <= max_distance && (ratio == 0 || best < ratio * second);
  }
  [[nodiscard]] TIEPOINT_INLINE bool accepts(const BestTwo& found) const {
    return (ratio == 0 ? found.best : found.second) != kNoKey &&
           allows(distance(found.best), distance(found.second));
  }

  /// Once all rows whose cost is at most this have been offered, no other can change the outcome.
  /// A query that fails the ratio test is the cheap case: only a row that is nearer than its best
  /// by that ratio could still pass, and its true nearest need never be found.
  [[nodiscard]] TIEPOINT_INLINE float reach(const BestTwo& found) const {
    const float best = distance(found.best);
    const float second = distance(found.second);
    float radius = wants_second ? second : min(best, max_distance);
    if (ratio != 0 && found.best != kNoKey) {
      radius = allows(best, second) ? best / ratio : min(best * ratio, max_distance);
    }
    constexpr float kRounding = 1.00001F;
    radius *= kRounding / unit;
    return takes_root ? radius * radius : radius;
  }
};

}  // namespace tiepoint::matching
