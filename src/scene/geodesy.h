// From latitude, longitude and height on the WGS 84 ellipsoid to metres.
#pragma once

#include <numbers>

#include "tiepoint/pose.h"

namespace tiepoint {

/// Rows: east, north and up at a place, in the Earth's frame. `geodetic` is degrees north, degrees
/// east and metres of height.
inline Mat3d local_axes(const Vec3d& geodetic) {
  const double north = geodetic[0] * std::numbers::pi / 180;
  const double east = geodetic[1] * std::numbers::pi / 180;
  Mat3d axes{-sin(east), cos(east), 0};
  const Vec3d up{cos(north) * cos(east), cos(north) * sin(east), sin(north)};
  axes.set_block(1, 0, cross(up, axes.row(0)).transposed());
  axes.set_block(2, 0, up.transposed());
  return axes;
}

/// From the Earth's centre, with z towards the north pole and x through Greenwich's meridian.
inline Vec3d earth_centred(const Vec3d& geodetic) {
  constexpr double kEquatorRadius = 6'378'137;
  constexpr double kFlattening = 1 / 298.257223563;
  constexpr double kEccentricity2 = kFlattening * (2 - kFlattening);
  const Vec3d up = local_axes(geodetic).row(2);
  const double to_axis = kEquatorRadius / sqrt(1 - kEccentricity2 * square(up[2]));
  return up * (to_axis + geodetic[2]) - Vec3d{0, 0, kEccentricity2 * to_axis * up[2]};
}

inline Vec3d east_north_up(const Vec3d& geodetic, const Vec3d& origin) {
  return local_axes(origin) * (earth_centred(geodetic) - earth_centred(origin));
}

}  // namespace tiepoint
