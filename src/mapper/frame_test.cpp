// Where a model lies, how large it is and which way is up.
#include <numbers>

#include "mapper/simulated_capture.h"
#include "scene/geodesy.h"
#include "testing/pose_errors.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using Frame = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Frame);

constexpr double kDegree = std::numbers::pi / 180;
constexpr Vec3d kHome{45, 179.9999, 300};  // A survey here crosses the date line.
/// Published lengths of a degree of longitude and of latitude at 45°, raised to that height.
constexpr Vec2d kMetresPerDegree{78'847 * 1.000047, 111'132 * 1.000047};

/// In a simulation y is down. Let x be east.
Vec3d as_east_north_up(const Vec3d& at) { return {at[0], at[2], -at[1]}; }

Vec3d geodetic(const Vec3d& local) {
  return {kHome[0] + local[1] / kMetresPerDegree[1],
          std::remainder(kHome[1] + local[0] / kMetresPerDegree[0], 360), kHome[2] + local[2]};
}

void add_fixes(Simulation& scene, double metres_off, Capture& capture) {
  for (std::size_t i = 0; i < capture.images.size(); ++i) {
    const Vec3d error{scene.random.normal(), scene.random.normal(), scene.random.normal()};
    const Vec3d centre = as_east_north_up(scene.truth.images[i].cam_from_world.origin());
    capture.images[i].location = {geodetic(centre + error * metres_off)};
  }
}

/// The largest angle, in degrees, between the model's z and the truth's up, as a camera sees them.
double worst_tilt(const Model& model, const Model& truth) {
  double worst = 0;
  for (std::size_t i = 0; i < model.images.size(); ++i) {
    worst = max(worst, angle_between(model.images[i].cam_from_world.rotation * Vec3d{0, 0, 1},
                                     truth.images[i].cam_from_world.rotation * Vec3d{0, -1, 0}));
  }
  return worst / kDegree;
}

double worst_metres_off(const Model& model, const Model& truth) {
  const Georeference& place = model.georeference.value();
  const Vec3d origin = east_north_up({place.latitude, place.longitude, place.altitude}, kHome);
  double worst = 0;
  for (std::size_t i = 0; i < model.images.size(); ++i) {
    worst = max(worst, norm(origin + model.images[i].cam_from_world.origin() -
                            as_east_north_up(truth.images[i].cam_from_world.origin())));
  }
  return worst;
}

/// Three strips over level ground, 30 m below, there and back.
Simulation survey(int strip_length) {
  Simulation scene;
  scene.add_camera(900, {500, 400}, -0.08);
  scene.add_points(150 * strip_length, {10, 0, 4.0 * strip_length},
                   {28, 0, 4.0 * strip_length + 16});
  for (int strip = 0; strip < 3; ++strip) {
    for (int i = 0; i < strip_length; ++i) {
      const Rotation heading = Rotation::exp({0, strip * std::numbers::pi, 0});
      const Pose world_from_cam{heading * Rotation::exp({-std::numbers::pi / 2, 0, 0}),
                                {10.0 * strip, -30, 8.0 * i}};
      scene.add_view(world_from_cam.inverse());
    }
  }
  return scene;
}

TEST(Geodesy, AgreesWithPublishedFigures) {
  EXPECT_LT(norm(earth_centred({0, 90, 10}) - Vec3d{0, 6'378'147, 0}), 1e-6);
  EXPECT_NEAR(earth_centred({-90, 0, 0})[2], -6'356'752.314, 1e-3);
  const Vec3d local{70, -40, 12};
  EXPECT_LT(norm(east_north_up(geodetic(local), kHome) - local), 2e-3);
}

TEST_P(Frame, WithoutGpsIsUprightAndCentred) {
  Simulation scene = orbit(8, 900);
  // Two photos lie on their side, and only one says so.
  for (const int i : {0, 5}) {
    Pose& pose = scene.truth.images[i].cam_from_world;
    pose = Pose{Rotation::exp({0, 0, std::numbers::pi / 2}), {}} * pose;
  }
  Capture capture = scene.capture(true);
  capture.images[0].up = {1, 0};
  const Model model = map(capture, stream()).at(0);
  EXPECT_FALSE(model.georeference);
  EXPECT_LT(worst_tilt(model, scene.truth), 0.5);
  Vec3d sum{};
  double squares = 0;
  for (const PosedImage& image : model.images) {
    sum += image.cam_from_world.origin();
    squares += squared_norm(image.cam_from_world.origin());
  }
  EXPECT_LT(norm(sum), 1e-9);
  EXPECT_NEAR(squares / 8, 16, 1e-9);
}

TEST_P(Frame, SoIsThatOfPhotosThatLookDown) {
  Simulation scene = survey(4);
  const Model model = map(scene.capture(true), stream()).at(0);
  ASSERT_EQ(model.images.size(), 12);
  EXPECT_LT(worst_tilt(model, scene.truth), 30);
}

TEST_P(Frame, GpsGivesMetresAndKeepsGroundFlatDespiteWrongFixes) {
  Simulation scene = survey(14);
  Capture capture = scene.capture(true);
  add_fixes(scene, 0.1, capture);
  capture.images[3].location.reset();
  capture.images[7].location = {{0.0001, 0, 0}};
  capture.images[11].location->position[0] += 0.001;
  capture.images[12].location->position[2] += 80;
  capture.images[13].location = {{capture.images[13].location->position}, true, false};
  for (const int i : {20, 21, 22, 23}) capture.images[i].location = capture.images[19].location;
  const Model model = map(capture, stream()).at(0);
  ASSERT_EQ(model.images.size(), 42);
  EXPECT_LT(worst_metres_off(model, scene.truth), 0.15);
  EXPECT_LT(worst_tilt(model, scene.truth), 0.5);
  EXPECT_EQ(model.georeference->fixes, 35);
  EXPECT_NEAR(model.georeference->median_miss, 0.12, 0.05);
}

TEST_P(Frame, AStraightStreetStaysUprightWithOrWithoutHeights) {
  Simulation scene;
  scene.add_camera(700, {500, 400}, 0);
  for (const double side : {-7.0, 7.0}) scene.add_points(700, {side, 0, 40}, {2, 4, 40});
  for (int i = 0; i < 16; ++i) scene.add_view(looking_at({0, 0, 1e3}, {0, 0, 3.0 * i}));
  Capture capture = scene.capture(true);
  add_fixes(scene, 1.5, capture);
  for (const bool has_height : {true, false}) {
    for (CaptureImage& image : capture.images) image.location->has_height = has_height;
    Model model = map(capture, stream()).at(0);
    ASSERT_EQ(model.images.size(), 16);
    ASSERT_TRUE(model.georeference);
    if (!has_height) model.georeference->altitude = kHome[2];
    EXPECT_LT(worst_metres_off(model, scene.truth), 2.5);
    EXPECT_LT(worst_tilt(model, scene.truth), 3);
    EXPECT_LT(worst_pair_error(model, scene.truth), 0.5);
  }
}

TEST_P(Frame, FixesThatTellNothingChangeNothing) {
  Simulation scene = orbit(8, 900);
  Capture capture = scene.capture(true);
  const Model plain = map(capture, stream()).at(0);
  const auto expect_plain = [&](const char* fixes) {
    const Model model = map(capture, stream()).at(0);
    EXPECT_FALSE(model.georeference) << fixes;
    EXPECT_EQ(norm(model.points.at(0) - plain.points[0]), 0) << fixes;
  };
  add_fixes(scene, 15, capture);
  expect_plain("rough");
  for (CaptureImage& image : capture.images) image.location = {kHome};
  expect_plain("all the same");
  add_fixes(scene, 0.05, capture);
  for (CaptureImage& image : capture.images) image.location->position[0] *= -1;
  expect_plain("without their sign");
}

}  // namespace
}  // namespace tiepoint
