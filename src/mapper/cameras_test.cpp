// Cameras that are not what their photos say, or that say nothing.
#include <numbers>
#include <set>

#include "mapper/lens_choice.h"
#include "mapper/simulated_capture.h"
#include "testing/pose_errors.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using Cameras = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Cameras);

/// What `reconstruct` assumes of photos of one size without EXIF.
void without_exif(Capture& capture) {
  capture.cameras = {{.guess = centred_camera(CameraModel::kSimpleRadial, 1000, 800, 1200),
                      .model_is_open = true,
                      .may_zoom = true}};
  for (CaptureImage& image : capture.images) image.camera = 0;
}

/// A walk among points on all sides.
Simulation walk(const Camera& camera, double widest_angle) {
  Simulation scene;
  scene.truth.cameras.push_back(camera);
  scene.least_cosine = cos(widest_angle);
  for (int i = 0; i < 1500; ++i) {
    scene.truth.points.push_back(normalized(scene.jitter({1, 1, 1})) * scene.random.uniform(5, 10));
  }
  for (int i = 0; i < 10; ++i) {
    const Vec3d from = scene.jitter({2, 0.7, 2});
    scene.add_view(looking_at(from + Vec3d{sin(0.2 * i), 0.2 * sin(i), cos(0.2 * i)}, from));
  }
  return scene;
}

/// Checks a model of all the photos, and returns its first camera.
Camera expect_whole(const std::vector<Model>& models, const Simulation& scene, double degrees) {
  EXPECT_EQ(models.size(), 1);
  const Model& model = models.at(0);
  EXPECT_EQ(model.images.size(), scene.truth.images.size());
  EXPECT_LT(worst_pair_error(model, scene.truth), degrees);
  EXPECT_LT(model.mean_error(), 0.5);
  return model.cameras.at(0);
}

std::size_t sightings_behind(const Model& model) {
  std::size_t count = 0;
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    for (const Observation& seen : model.track(point)) {
      if ((model.images[seen.image].cam_from_world * model.points[point])[2] < 0) ++count;
    }
  }
  return count;
}

TEST_P(Cameras, TheDefaultModelIsTheSimplestThatFits) {
  for (const Camera& lens :
       {Camera{CameraModel::kSimpleRadial, 1000, 800, {700, 500, 400, -0.05}},
        Camera{CameraModel::kSimpleRadial, 1000, 800, {800, 500, 400, -0.17}},
        Camera{CameraModel::kRadial, 1000, 800, {600, 500, 400, -0.15, 0.1}},
        Camera{CameraModel::kOpenCv, 1000, 800, {700, 700, 500, 400, -0.05, 0, 0.008, -0.006}},
        Camera{CameraModel::kOpenCvFisheye, 1000, 800, {480, 480, 500, 400, 0.03, -0.005}}}) {
    SCOPED_TRACE(name_of(lens.model));
    Simulation scene = walk(lens, is_fisheye(lens.model) ? 1.4 : 0.85);
    const Camera found = expect_whole(map(scene.capture(false, without_exif), stream()), scene, 1);
    EXPECT_EQ(found.model, lens.model);
    EXPECT_NEAR(found.focal_length(), lens.focal_length(), 3);
  }
}

TEST_P(Cameras, AFisheyeSeesPastHalfTheSphereAskedForOrNot) {
  const Camera lens{CameraModel::kOpenCvFisheye, 1000, 800, {215, 215, 503, 398, -0.01, 0.001}};
  for (const bool is_asked_for : {true, false}) {
    Simulation scene = walk(lens, 105 * std::numbers::pi / 180);
    const auto as_asked = [](Capture& capture) {
      capture.cameras[0].guess = centred_camera(CameraModel::kOpenCvFisheye, 1000, 800, 457);
    };
    const auto models =
        map(scene.capture(false, is_asked_for ? +as_asked : without_exif), stream());
    const Camera found = expect_whole(models, scene, 1);
    EXPECT_EQ(found.model, CameraModel::kOpenCvFisheye);
    EXPECT_NEAR(found.focal_length(), 215, 1);
    EXPECT_GT(sightings_behind(models.at(0)), 500);
  }
}

TEST_P(Cameras, AnAbsurdFocalLengthIsOverruled) {
  for (const double stated : {210.0, 400.0, 1300.0, 3000.0, 30'000.0}) {
    SCOPED_TRACE(stated);
    const auto state = [&](Capture& capture) { capture.cameras[0].guess.parameters[0] = stated; };
    Simulation scene = orbit(7, 800);
    EXPECT_NEAR(expect_whole(map(scene.capture(true, state), stream()), scene, 0.4).focal_length(),
                800, 4);
  }
}

TEST_P(Cameras, SoIsThatOfOneCroppedPhoto) {
  Simulation scene = orbit(6, 800);
  scene.add_camera(1700);
  scene.add_view(orbit_view(scene, 0.5));
  const auto state = [](Capture& capture) { capture.cameras[1].guess.parameters[0] = 800; };
  const auto models = map(scene.capture(true, state), stream());
  expect_whole(models, scene, 0.5);
  EXPECT_NEAR(models.at(0).cameras.at(1).focal_length(), 1700, 17);
}

TEST_P(Cameras, PhotosWithoutExifGetACameraForEachZoom) {
  for (const std::vector<double>& focals : {std::vector<double>{800, 800, 800, 800, 800, 800, 800},
                                            {800, 800, 800, 880, 880, 880, 880},
                                            {800, 1500, 800, 800, 1500, 1500, 800},
                                            {800, 800, 800, 2000, 800, 800, 800},
                                            {700, 760, 830, 900, 980, 1060, 1150}}) {
    SCOPED_TRACE(::testing::PrintToString(focals));
    Simulation scene = orbit(0, 800);
    for (std::size_t i = 0; i < focals.size(); ++i) {
      scene.add_camera(focals[i]);
      scene.add_view(orbit_view(scene, 0.25 * i));
    }
    const auto models = map(scene.capture(false, without_exif), stream());
    expect_whole(models, scene, 0.6);
    const Model& model = models.at(0);
    EXPECT_EQ(model.cameras.size(), std::set(focals.begin(), focals.end()).size());
    for (std::size_t i = 0; i < model.images.size(); ++i) {
      EXPECT_NEAR(model.cameras[model.images[i].camera].focal_length() / focals[i], 1, 0.015);
    }
  }
}

TEST_P(Cameras, APortraitShotTakesAfterTheLandscapeOnes) {
  Simulation scene = orbit(7, 800);
  scene.truth.cameras.push_back(turned(scene.truth.cameras[0]));
  scene.add_view(orbit_view(scene, 0.5));
  const auto link = [](Capture& capture) {
    capture.cameras[0].turned = 1;
    capture.cameras[1].turned = 0;
  };
  const auto models = map(scene.capture(false, link), stream());
  const Camera landscape = expect_whole(models, scene, 0.3);
  const Camera portrait = models.at(0).cameras.at(1);
  EXPECT_EQ(portrait.height, 1000);
  EXPECT_NEAR(portrait.focal_length(), landscape.focal_length(), 0.5);
  EXPECT_NEAR(portrait.parameters[3], landscape.parameters[3], 0.001);
}

}  // namespace
}  // namespace tiepoint
