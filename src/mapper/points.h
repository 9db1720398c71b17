// Where a track's point lies, and whether it can be trusted. Tolerances are in the unit of
// PartialModel::squared_miss().
#pragma once

#include <numbers>
#include <optional>
#include <span>

#include "mapper/partial_model.h"

namespace tiepoint {

/// Radians between lines of sight, below which they tell no depth.
inline constexpr double kLeastParallax = std::numbers::pi / 180;

/// Of the Cauchy loss on a sighting, in standard deviations of its noise.
inline constexpr double kLossScale = 2;

/// The point that the keypoints' lines of sight miss by the least angles, given their noise. `near`
/// is a rough position, which only weights them.
std::optional<Vec3d> intersect(const PartialModel& model, std::span<const Node> nodes,
                               const Vec3d& near);

/// Whether two directions differ by enough to tell a depth.
bool has_parallax(const Vec3d& a, const Vec3d& b);

/// Moves the points to where their lines of sight meet.
void retriangulate(PartialModel& model, std::span<const PointId> points);

/// Removes the sightings that miss their point by more than `tolerance`, and then the points
/// without parallax.
void filter_points(PartialModel& model, std::span<const PointId> points, double tolerance);

}  // namespace tiepoint
