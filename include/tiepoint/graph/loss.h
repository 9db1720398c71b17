// Robust losses. A factor whose chi² is s costs ρ(s) / 2.
#pragma once

#include <cstdint>

#include "tiepoint/scalar.h"

namespace tiepoint::graph {

/// The losses that are supplied. A factor may instead name its own as `Loss`: any trivially
/// copyable struct with value() and a slope() that is never negative.
struct Loss {
  enum class Kind : std::uint64_t { kSquared, kHuber, kCauchy, kTukey };
  Kind kind = Kind::kSquared;
  double scale = 1;  ///< The length of residual at which the loss leaves the square.

  static constexpr Loss huber(double scale) { return {Kind::kHuber, scale}; }
  static constexpr Loss cauchy(double scale) { return {Kind::kCauchy, scale}; }
  /// Beyond `scale`, a factor has no pull at all.
  static constexpr Loss tukey(double scale) { return {Kind::kTukey, scale}; }

  /// ρ(s)
  [[nodiscard]] TIEPOINT_INLINE double value(double s) const {
    const double knee = scale * scale;
    if (kind == Kind::kSquared) return s;
    if (kind == Kind::kCauchy) return std::log1p(s / knee) * knee;
    if (kind == Kind::kHuber) return s > knee ? sqrt(s) * 2 * scale - knee : s;
    const double share = min(s / knee, 1.0);
    return knee * share * (1 - share + share * share / 3) + 0 * s;  // Infinity must show.
  }

  /// ρ′(s): the factor's weight in the normal equations.
  [[nodiscard]] TIEPOINT_INLINE double slope(double s) const {
    const double knee = scale * scale;
    if (kind == Kind::kSquared) return 1;
    if (kind == Kind::kCauchy) return knee / (s + knee);
    if (kind == Kind::kHuber) return s > knee ? scale / sqrt(s) : 1;
    return square(1 - min(s / knee, 1.0));
  }
};

}  // namespace tiepoint::graph
