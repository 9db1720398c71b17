// Robust losses. A factor with squared residual s costs ρ(s) / 2.
#pragma once

#include <cstdint>

#include "tiepoint/detail/lanes.h"

namespace tiepoint::graph {

struct Loss {
  enum class Kind : std::uint8_t { kSquared, kHuber, kCauchy };
  Kind kind = Kind::kSquared;
  double scale = 1;  ///< The length of residual at which the loss leaves the square.

  /// ρ(s)
  template <class T>
  [[nodiscard]] TIEPOINT_INLINE T value(const T& s) const {
    const double knee = scale * scale;
    if (kind == Kind::kCauchy) return log(s * (1 / knee) + 1.0) * knee;
    if (kind == Kind::kHuber) return select(s > T(knee), sqrt(s) * (2 * scale) - knee, s);
    return s;
  }

  /// ρ′(s): the factor's weight in the normal equations.
  template <class T>
  [[nodiscard]] TIEPOINT_INLINE T slope(const T& s) const {
    const double knee = scale * scale;
    if (kind == Kind::kCauchy) return T(knee) / (s + knee);
    if (kind == Kind::kHuber) return T(scale) / sqrt(max(s, T(knee)));
    return T(1);
  }
};

}  // namespace tiepoint::graph
