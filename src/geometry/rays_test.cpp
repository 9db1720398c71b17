#include <gtest/gtest.h>

#include <array>

#include "geometry/lens.h"
#include "geometry/test_scenes.h"
#include "geometry/triangulation.h"

namespace tiepoint {
namespace {

struct LensCase {
  Camera camera;
  Vec2d pixel;  ///< Where pycolmap 4.2 projects kPoint.
};
constexpr Vec3d kPoint{1.1, -0.7, 2};
constexpr std::array<LensCase, 5> kLensCases{{
    {{CameraModel::kSimplePinhole, 1024, 768, {800, 510, 380}}, {950.000000000, 100.000000000}},
    {{CameraModel::kPinhole, 1024, 768, {800, 820, 510, 380}}, {950.000000000, 93.000000000}},
    {{CameraModel::kSimpleRadial, 1024, 768, {800, 510, 380, -0.12}},
     {927.560000000, 114.280000000}},
    {{CameraModel::kRadial, 1024, 768, {800, 510, 380, -0.12, 0.04}},
     {930.739000000, 112.257000000}},
    {{CameraModel::kOpenCv, 1024, 768, {800, 820, 510, 380, -0.12, 0.04, 0.003, -0.007}},
     {924.047000000, 109.421525000}},
}};

TEST(Lens, ProjectsAsColmapDoes) {
  for (const auto& [camera, pixel] : kLensCases) {
    EXPECT_LT(norm(project(camera, kPoint) - pixel), 1e-8) << static_cast<int>(camera.model);
  }
}

TEST(Lens, ABearingProjectsToItsPixel) {
  Random random(1);
  for (const LensCase& each : kLensCases) {
    for (int i = 0; i < 500; ++i) {
      const Vec2d pixel{random.uniform(0, 1024), random.uniform(0, 768)};
      const Vec3d ray = bearing(each.camera, pixel);
      EXPECT_NEAR(norm(ray), 1, 1e-14);
      EXPECT_GT(ray[2], 0);
      EXPECT_LT(norm(project(each.camera, ray) - pixel), 1e-6);
    }
  }
}

TEST(Lens, APixelPastTheFoldGetsARayOnItsOwnSide) {
  const Camera camera{CameraModel::kSimpleRadial, 1024, 768, {400, 512, 384, -0.3}};
  for (int x = 800; x < 1024; ++x) {
    const Vec3d ray = bearing(camera, {static_cast<double>(x), 384});
    EXPECT_NEAR(norm(ray), 1, 1e-14);
    EXPECT_GT(ray[0], 0) << x;
  }
}

TEST(RayIntersection, FindsThePointFarFromTheOrigin) {
  for (int trial = 0; trial < 200; ++trial) {
    Random random(trial);
    const Vec3d truth = normal_vector(random) * 1e7;
    const Vec3d cameras = truth + normalized(normal_vector(random)) * 100;
    RayIntersection rays;
    for (int i = 0; i < 2 + trial % 5; ++i) {
      const Vec3d origin = cameras + normal_vector(random);
      rays.add(origin, normalized(truth - origin), random.uniform(1e-9, 1e-8));
    }
    Vec3d point{};
    ASSERT_TRUE(rays.solve(point));
    EXPECT_LT(norm(point - truth), 1e-7);
  }
}

TEST(RayIntersection, DividesTheGapOfSkewRaysByTheirWeights) {
  RayIntersection rays;
  rays.add({-5, 0, 0}, {1, 0, 0}, 1);
  rays.add({0, -5, 1}, {0, 1, 0}, 3);
  Vec3d point{};
  ASSERT_TRUE(rays.solve(point));
  EXPECT_LT(norm(point - Vec3d{0, 0, 0.75}), 1e-14);
}

TEST(RayIntersection, FailsWithoutTwoDirections) {
  RayIntersection rays;
  Vec3d point{};
  for (int i = 0; i < 4; ++i) {
    EXPECT_FALSE(rays.solve(point)) << i << " rays";
    rays.add({static_cast<double>(i), 0, 0}, normalized(Vec3d{1, 2, 3}));
  }
}

}  // namespace
}  // namespace tiepoint
