// The sine and cosine that both devices use, since those of their own libraries differ in the last
// bit.
#pragma once

#include <cmath>
#include <numbers>

#include "tiepoint/portability.h"

namespace tiepoint::boxes {

struct Direction {
  double cos, sin;

  /// A quarter turn further from +x toward +y.
  [[nodiscard]] TIEPOINT_INLINE Direction across() const { return {-sin, cos}; }
};

// A quarter turn in each unit of angle.
inline constexpr double kRadians = std::numbers::pi / 2;
inline constexpr double kDegrees = 90;

/// Whole quarter turns are exact.
TIEPOINT_INLINE Direction direction_of(double angle, double quarter_turn) {
  int quarters = 0;
  const double x = std::remquo(angle, quarter_turn, &quarters) * (kRadians / quarter_turn);
  // Taylor's series. Within ±π/4, the terms after x¹⁷ are below 1e-17.
  double cos = 1, sin_over_x = 1;
  TIEPOINT_UNROLL
  for (int power = 16; power > 0; power -= 2) {
    cos = 1 - cos * (x * x * (1.0 / (power * (power - 1))));
    sin_over_x = 1 - sin_over_x * (x * x * (1.0 / (power * (power + 1))));
  }
  Direction direction{cos, sin_over_x * x};
  if ((quarters & 1) != 0) direction = direction.across();
  if ((quarters & 2) != 0) direction = direction.across().across();
  return direction;
}

}  // namespace tiepoint::boxes
