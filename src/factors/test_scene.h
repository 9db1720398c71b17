// Bundles with known truth, for this module's tests.
#pragma once

#include <numbers>
#include <vector>

#include "core/random.h"
#include "factors/bundle_adjustment.h"
#include "tiepoint/lens.h"

namespace tiepoint {

struct TestSceneShape {
  std::uint32_t views = 12;
  std::uint32_t cameras = 1;
  std::uint32_t points = 600;
  double mean_track = 5;               ///< Lengths are two and an exponential rest.
  double noise = 0.5;                  ///< Pixels.
  std::uint32_t widest_stride = 1000;  ///< From one view of a track to the next.
};

/// Views on an uneven ring that look at a cloud of points.
struct TestScene {
  std::vector<Camera> cameras;
  std::vector<CameraFreedom> freedom;
  std::vector<Pose> poses;
  std::vector<std::uint32_t> camera_of_view;
  std::vector<std::uint8_t> view_is_fixed;
  std::vector<Vec3d> points;
  std::vector<BundleObservation> observations;

  TestScene() = default;
  explicit TestScene(const TestSceneShape& shape)
      : cameras(shape.cameras, {CameraModel::kSimpleRadial, 1600, 1200, {1400, 810, 590, -0.05}}),
        freedom(shape.cameras, {.is_free = {true, true, true, true}}) {
    Random random(shape.views, shape.points);
    for (std::uint32_t view = 0; view < shape.views; ++view) {
      const Rotation turn = Rotation::exp({0, 2 * std::numbers::pi * view / (shape.views + 4), 0});
      poses.push_back(
          {Rotation::exp(normal(random) * 0.1) * turn, Vec3d{0, 0, 6} + normal(random) * 0.3});
      camera_of_view.push_back(view % shape.cameras);
    }
    for (std::uint32_t point = 0; point < shape.points; ++point) {
      points.push_back({random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-2, 2)});
      const double rest = -(shape.mean_track - 1.5) * log(1 - random.uniform());
      const std::uint32_t length = min(shape.views, 2 + static_cast<std::uint32_t>(rest));
      const std::uint32_t stride =
          1 + random.below(min(shape.widest_stride, max(1U, shape.views / (4 * length))));
      const std::uint32_t first = random.below(shape.views);
      for (std::uint32_t i = 0; i < length; ++i) {
        const std::uint32_t view = (first + i * stride) % shape.views;
        const Vec2d noise = Vec2d{random.normal(), random.normal()} * shape.noise;
        observations.push_back({view, point, (pixel(view, point) + noise).cast<float>()});
      }
    }
  }

  [[nodiscard]] Vec2d pixel(std::uint32_t view, std::uint32_t point) const {
    return project(cameras[camera_of_view[view]], poses[view] * points[point]);
  }

  /// Moves everything by some ten pixels.
  void disturb() {
    Random random(1);
    for (Camera& camera : cameras) camera.parameters = {1430, 800, 600, 0};
    for (Pose& pose : poses) {
      pose = Pose{Rotation::exp(normal(random) * 0.003), normal(random) * 0.02} * pose;
    }
    for (Vec3d& point : points) point += normal(random) * 0.02;
  }

  Bundle bundle() {
    return {cameras, freedom, poses, camera_of_view, view_is_fixed, points, observations};
  }

  static Vec3d normal(Random& random) {
    return {random.normal(), random.normal(), random.normal()};
  }
};

}  // namespace tiepoint
