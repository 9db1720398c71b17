#include "synthetic/flights.h"

#include <numbers>

#include "core/random.h"
#include "synthetic/land.h"

namespace tiepoint {
namespace {

constexpr double kHalfTurn = std::numbers::pi;
constexpr double kClearance = 40;  // Metres above the ground, whose hills the drone follows.

/// The top of the picture points along `heading`, and `tilt` raises the view from straight down.
/// Wind moves and turns the drone a little.
Pose hovering(std::uint64_t seed, int index, const Vec2d& place, double heading, double tilt) {
  const Vec2d ahead{cos(heading), sin(heading)};
  const Vec2d target = place + ahead * (kClearance * tan(tilt));
  double ground = 0;
  for (const Vec2d offset : {Vec2d{15, 0}, {-15, 0}, {0, 15}, {0, -15}}) {
    ground += land_height(seed, target + offset) / 4;
  }
  Random random(seed, index);
  const auto gust = [&](double most) {
    return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)} * most;
  };
  const Vec3d eye = Vec3d{place[0], place[1], ground + kClearance} + gust(0.7);
  const Rotation rotation = Rotation::exp(gust(0.05)) * Rotation::exp({kHalfTurn - tilt, 0, 0}) *
                            Rotation::exp({0, 0, kHalfTurn / 2 - heading});
  return {rotation, -(rotation * eye)};
}

}  // namespace

Pose grid_viewpoint(std::uint64_t seed, const Camera& camera, int index, int count) {
  const double metres_a_pixel = kClearance / camera.focal_length();
  const double forward = 0.25 * camera.height * metres_a_pixel;
  const double sideways = 0.4 * camera.width * metres_a_pixel;
  const int in_row = static_cast<int>(std::ceil(sqrt(count * sideways / forward)));
  const int row = index / in_row;
  const bool is_back = row % 2 == 1;
  const int along = is_back ? in_row - 1 - index % in_row : index % in_row;
  return hovering(seed, index, {along * forward, row * sideways}, is_back ? kHalfTurn : 0, 0);
}

Pose loop_viewpoint(std::uint64_t seed, const Camera& camera, int index, int count) {
  constexpr double kTilt = 0.56;
  // Of the ground in the middle of the picture.
  const double step = kClearance / cos(kTilt) * camera.width / camera.focal_length() / 6;
  const double angle = 2 * kHalfTurn * index / count;
  const int bends = count / 30;
  const double radius =
      count * step / (2 * kHalfTurn) + kClearance * tan(kTilt) + step * sin(bends * angle);
  return hovering(seed, index, Vec2d{cos(angle), sin(angle)} * radius, angle + kHalfTurn, kTilt);
}

}  // namespace tiepoint
