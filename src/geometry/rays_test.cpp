#include <gtest/gtest.h>

#include <array>

#include "geometry/test_scenes.h"
#include "geometry/triangulation.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

struct LensCase {
  Camera camera;
  Vec2d pixel;  ///< Where pycolmap 4.2 projects kPoint.
};
constexpr Vec3d kPoint{1.1, -0.7, 2};
constexpr std::array<LensCase, kCameraModels> kLensCases{{
    {{CameraModel::kSimplePinhole, 1024, 768, {800, 510, 380}}, {950.000000000, 100.000000000}},
    {{CameraModel::kPinhole, 1024, 768, {800, 820, 510, 380}}, {950.000000000, 93.000000000}},
    {{CameraModel::kSimpleRadial, 1024, 768, {800, 510, 380, -0.12}},
     {927.560000000, 114.280000000}},
    {{CameraModel::kRadial, 1024, 768, {800, 510, 380, -0.12, 0.04}},
     {930.739000000, 112.257000000}},
    {{CameraModel::kOpenCv, 1024, 768, {800, 820, 510, 380, -0.12, 0.04, 0.003, -0.007}},
     {924.047000000, 109.421525000}},
    {{CameraModel::kOpenCvFisheye, 1024, 768, {800, 820, 510, 380, -0.12, 0.04, 0.003, -0.001}},
     {886.081781609, 134.692110632}},
    {{CameraModel::kFullOpenCv,
      1024,
      768,
      {800, 820, 510, 380, -0.12, 0.04, 0.003, -0.007, 0.01, 0.02, -0.03, 0.005}},
     {922.930743162, 110.149628892}},
    {{CameraModel::kFov, 1024, 768, {800, 820, 510, 380, 0.9}}, {931.502809987, 105.065212576}},
    {{CameraModel::kSimpleRadialFisheye, 1024, 768, {800, 510, 380, -0.05}},
     {893.415624748, 136.008238797}},
    {{CameraModel::kRadialFisheye, 1024, 768, {800, 510, 380, -0.05, 0.01}},
     {893.849994966, 135.731821385}},
    {{CameraModel::kThinPrismFisheye,
      1024,
      768,
      {800, 820, 510, 380, -0.12, 0.04, 0.003, -0.007, 0.01, -0.002, 0.004, -0.006}},
     {881.991051222, 136.016826851}},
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

TEST(Lens, AFisheyeSeesBehindItself) {
  for (const LensCase& each : kLensCases) {
    if (!is_fisheye(each.camera.model)) continue;
    for (int degrees = 0; degrees <= 110; degrees += 5) {
      const double angle = degrees * std::numbers::pi / 180;
      const Vec3d ray{0.6 * sin(angle), -0.8 * sin(angle), cos(angle)};
      EXPECT_LT(norm(bearing(each.camera, project(each.camera, ray * 3.0)) - ray), 1e-8)
          << name_of(each.camera.model) << " at " << degrees;
    }
  }
}

/// Along one direction that moves all parameters and the point, against central differences.
void expect_right_slope(const Camera& camera, const Vec3d& point) {
  using D = Dual<double, 1>;
  constexpr double kStep = 1e-6;
  const auto moved = [&](double by) {
    Camera other = camera;
    for (double& parameter : other.parameters) parameter += by;
    return project(other, point + Vec3d{by, by, by});
  };
  const Vec2<D> found = visit_lens(camera.model, [&](auto lens) {
    auto p = lens.parameters_of(camera).template cast<D>();
    for (D& parameter : p.entries) parameter.derivatives[0] = 1;
    return lens.project(
        p, Vec3<D>{D::input(point[0], 0), D::input(point[1], 0), D::input(point[2], 0)});
  });
  const Vec2d expected = (moved(kStep) - moved(-kStep)) / (2 * kStep);
  for (const int i : {0, 1}) {
    EXPECT_NEAR(found[i].derivatives[0], expected[i], 1e-4) << name_of(camera.model);
  }
}

TEST(Lens, HasDerivativesOnTheAxisAndWithoutDistortion) {
  for (const LensCase& each : kLensCases) {
    Camera plain = centred_camera(each.camera.model, 1024, 768, 800);
    plain.parameters[4] = 0;
    for (const Vec3d& point : {kPoint, Vec3d{0, 0, 2}, Vec3d{0.0199, 0, 2}, Vec3d{0.0201, 0, 2}}) {
      expect_right_slope(each.camera, point);
      expect_right_slope(plain, point);
    }
  }
}

TEST(Lens, KnowsModelsByNameAndId) {
  EXPECT_EQ(parse_camera_model("opencv_fisheye"), CameraModel::kOpenCvFisheye);
  EXPECT_EQ(camera_model_of_id(10), CameraModel::kThinPrismFisheye);
  EXPECT_THROW(parse_camera_model("EUCM"), InputError);
  EXPECT_THROW(camera_model_of_id(11), InputError);
  EXPECT_THROW(camera_model_of_id(-1), InputError);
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
