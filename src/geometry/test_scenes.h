// Matches with known truth, for this module's tests.
#pragma once

#include <algorithm>
#include <numbers>
#include <vector>

#include "core/random.h"
#include "tiepoint/pose.h"

namespace tiepoint {

inline constexpr double kDegree = std::numbers::pi / 180;

inline Vec3d normal_vector(Random& random) {
  return {random.normal(), random.normal(), random.normal()};
}

inline double angle_between(const Rotation& a, const Rotation& b) {
  return norm((a * b.inverse()).log());
}

struct SceneRecipe {
  int count = 300;
  double inlier_share = 0.7;
  double noise = 0.5e-3;   ///< Radians on each axis.
  double half_view = 0.5;  ///< Its tangent; 0 for the whole sphere.
  double plane_share = 0;  ///< Of the points; the rest are at depths of 3 to 9.
  double baseline = 1;
  Vec3d heading{1, 0, 0};   ///< Roughly, of the second camera.
  double focal_factor = 1;  ///< By which the believed focal length is off.
  double distortion = 0;    ///< The radial coefficient that nobody knows of.
};

/// The first camera's frame is the world's. The true matches are those with `is_true`.
struct TestScene {
  Pose second_from_first;
  std::vector<Vec3d> points;
  std::vector<Vec3f> first, second;
  std::vector<bool> is_true;

  TestScene(const SceneRecipe& recipe, std::uint64_t seed) {
    Random random(seed);
    const auto direction = [&] {
      const double half = recipe.half_view;
      if (half == 0) return normalized(normal_vector(random));
      return normalized(Vec3d{random.uniform(-half, half), random.uniform(-half, half), 1});
    };
    const auto observe = [&](const Vec3d& point) {
      Vec3d ray = normalized(point) + normal_vector(random) * recipe.noise;
      const double radius2 = (square(ray[0]) + square(ray[1])) / square(ray[2]);
      ray[2] *= recipe.focal_factor / (1 + recipe.distortion * std::min(radius2, 1.0));
      return normalized(ray).cast<float>();
    };
    const Vec3d centre = normalized(recipe.heading + normal_vector(random) * 0.1) * recipe.baseline;
    const Rotation rotation = Rotation::exp(Vec3d{-centre[1], centre[0], 0} / 6 +
                                            normal_vector(random) * (0.2 * recipe.half_view));
    second_from_first = {rotation, -(rotation * centre)};
    const Vec3d plane = Vec3d{random.uniform(-0.5, 0.5), random.uniform(-0.5, 0.5), 1} / 6;
    for (int i = 0; i < recipe.count; ++i) {
      const Vec3d ray = direction();
      const bool is_on_plane = random.uniform() < recipe.plane_share;
      points.push_back(ray * (is_on_plane ? 1 / dot(plane, ray) : random.uniform(3, 9)));
      is_true.push_back(random.uniform() < recipe.inlier_share);
      first.push_back(observe(ray));
      second.push_back(observe(is_true.back() ? second_from_first * points.back() : direction()));
    }
  }

  /// The share of the true matches, or of the false ones, that a mask holds.
  [[nodiscard]] double share_kept(const std::uint8_t* mask, bool of_true) const {
    int kept = 0;
    int all = 0;
    for (std::size_t i = 0; i < is_true.size(); ++i) {
      if (is_true[i] != of_true) continue;
      kept += mask[i];
      ++all;
    }
    return all > 0 ? static_cast<double>(kept) / all : 0;
  }
};

}  // namespace tiepoint
