#include "mapper/mapper.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>

#include "mapper/focal_lengths.h"
#include "mapper/simulated_capture.h"
#include "testing/pose_errors.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

using Mapper = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Mapper);

/// Checks what every model promises, with errors computed anew.
void expect_consistent(const Model& model) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> keypoints;
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    std::set<std::uint32_t> images;
    double errors = 0;
    for (const auto [id, keypoint] : model.track(point)) {
      ASSERT_TRUE(images.insert(id).second);
      ASSERT_TRUE(keypoints.emplace(id, keypoint).second);
      const PosedImage& image = model.images.at(id);
      const Vec3d local = image.cam_from_world * model.points[point];
      ASSERT_GT(local[2], 0);
      errors += norm(project(model.cameras.at(image.camera), local) -
                     image.keypoints.at(keypoint).cast<double>());
    }
    ASSERT_GE(images.size(), 2);
    ASSERT_NEAR(model.errors[point], errors / static_cast<double>(images.size()), 1e-4);
  }
}

TEST_P(Mapper, ClosesAnOrbitAndFindsEveryIntrinsic) {
  Simulation scene = orbit(20, 800, {512, 391});
  const auto models = map(scene.capture(false), stream());
  ASSERT_EQ(models.size(), 1);
  const Model& model = models[0];
  ASSERT_EQ(model.images.size(), 20);
  expect_consistent(model);
  EXPECT_LT(worst_pair_error(model, scene.truth), 0.15);
  const auto& found = model.cameras.at(0).parameters;
  EXPECT_NEAR(found[0], 800, 1);
  EXPECT_NEAR(found[1], 512, 1);
  EXPECT_NEAR(found[2], 391, 1);
  EXPECT_NEAR(found[3], -0.05, 0.003);
  // Wherever the two ends of the loop met, tracks run across the seam.
  std::array<int, 20> shared_with_next{};
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    const auto track = model.track(point);
    for (std::size_t i = 0; i < track.size(); ++i) {
      const std::uint32_t next = track[(i + 1) % track.size()].image;
      if (next == (track[i].image + 1) % 20) ++shared_with_next[track[i].image];
    }
  }
  EXPECT_GT(std::ranges::min(shared_with_next), 850);
}

TEST_P(Mapper, PlacesForwardMotionAndLeavesItsPrincipalPointAlone) {
  Simulation scene;
  scene.add_camera(700, {500, 400}, 0);
  for (const double side : {-7.0, 7.0}) scene.add_points(1200, {side, 0, 30}, {2, 4, 30});
  for (int i = 0; i < 16; ++i) scene.add_view(looking_at({0, 0, 1e3}, {0, 0, 1.5 * i}));
  const auto models = map(scene.capture(true), stream());
  ASSERT_EQ(models.size(), 1);
  ASSERT_EQ(models[0].images.size(), 16);
  EXPECT_LT(worst_pair_error(models[0], scene.truth), 0.3);
  EXPECT_EQ(models[0].cameras[0].parameters[1], 500);
  EXPECT_EQ(models[0].cameras[0].parameters[2], 400);
}

TEST_P(Mapper, FindsTheFocalLengthOfEachCamera) {
  Simulation scene;
  scene.add_points(1200, {}, {3, 3, 3});
  for (int i = 0; i < 8; ++i) {
    scene.add_camera(650 * std::pow(1.2, (i * 3) % 8));
    scene.add_view(orbit_view(scene, 0.2 * i));
  }
  const auto models = map(scene.capture(false), stream());
  ASSERT_EQ(models.size(), 1);
  ASSERT_EQ(models[0].cameras.size(), 8);
  for (std::size_t i = 0; i < 8; ++i) {
    EXPECT_NEAR(models[0].cameras[i].focal_length() / scene.truth.cameras[i].focal_length(), 1,
                0.01);
  }
}

TEST_P(Mapper, SeparateScenesGiveSeparateModelsLargestFirstDespiteAWatermark) {
  Simulation scene = orbit(4, 900);
  scene.watermark = 200;
  const Vec3d far{200, 0, 0};
  scene.add_points(500, far, {3, 3, 3});
  for (int i = 0; i < 6; ++i) scene.add_view(orbit_view(scene, 0.3 * i, far));
  const auto models = map(scene.capture(true), stream());
  ASSERT_EQ(models.size(), 2);
  EXPECT_EQ(models[0].images.size(), 6);
  EXPECT_EQ(models[0].images[0].name, "004");
  EXPECT_EQ(models[1].images.size(), 4);
  for (const Model& model : models) {
    expect_consistent(model);
    EXPECT_LT(worst_pair_error(model, scene.truth), 0.5);
    for (const Observation& seen : model.observations) ASSERT_GE(seen.keypoint, scene.watermark);
  }
}

TEST_P(Mapper, TwoViewsMakeAModel) {
  Simulation scene = orbit(2, 900);
  const auto models = map(scene.capture(true), stream());
  ASSERT_EQ(models.size(), 1);
  expect_consistent(models[0]);
  EXPECT_LT(worst_pair_error(models[0], scene.truth), 2);
}

TEST_P(Mapper, ACameraThatOnlyTurnsMakesNone) {
  for (const bool focal_is_known : {true, false}) {
    Simulation scene;
    scene.add_camera(800);
    scene.add_points(1500, {0, 0, 8}, {10, 3, 3});
    for (int i = -2; i <= 2; ++i) scene.add_view(looking_at({2.5 * i, 0.3 * i * i, 8}, {}));
    const Capture capture = scene.capture(focal_is_known);
    ASSERT_GE(capture.pairs.size(), 4);
    EXPECT_TRUE(map(capture, stream()).empty());
  }
}

TEST_P(Mapper, GivesTheSameBitsAtAnyThreadCount) {
  const Capture capture = orbit(7, 900).capture(false);
  std::vector<std::vector<Vec3d>> points;
  for (const int threads : {1, 2}) {
    with_threads(threads, [&] { points.push_back(map(capture, stream()).at(0).points); });
  }
  ASSERT_EQ(points[0].size(), points[1].size());
  EXPECT_EQ(std::memcmp(points[0].data(), points[1].data(), points[0].size() * sizeof(Vec3d)), 0);
}

TEST_P(Mapper, StopsWhenProgressThrows) {
  const auto stop_at_four = [](std::size_t placed) {
    if (placed >= 4) throw std::range_error("enough");
  };
  Capture capture = orbit(6, 900).capture(true);
  EXPECT_THROW(build_models(capture, stop_at_four, stream()), std::range_error);
}

TEST_P(Mapper, FindsWhatAFullLensNeedsAndNoMore) {
  Simulation scene = orbit(10, 800);
  scene.truth.cameras[0] = {CameraModel::kOpenCv, 1000, 800, {800, 800, 500, 400, -0.05}};
  Camera found = map(scene.capture(false), stream()).at(0).cameras.at(0);
  EXPECT_EQ(found.model, CameraModel::kOpenCv);
  EXPECT_NEAR(found.parameters[0], 800, 2);
  EXPECT_EQ(found.parameters[0], found.parameters[1]);
  EXPECT_EQ(found.parameters[6], 0);

  scene.truth.cameras[0].parameters = {800, 812, 500, 400, -0.05, 0, 0.006, -0.004};
  const Model model = map(scene.capture(false), stream()).at(0);
  found = model.cameras.at(0);
  expect_consistent(model);
  EXPECT_NEAR(found.parameters[1] - found.parameters[0], 12, 1);
  EXPECT_NEAR(found.parameters[6], 0.006, 0.001);
  EXPECT_NEAR(found.parameters[7], -0.004, 0.001);
  EXPECT_LT(worst_pair_error(model, scene.truth), 0.2);
}

TEST_P(Mapper, CalibratesAFisheyeFromInsideItsScene) {
  for (const Camera& camera :
       {Camera{CameraModel::kOpenCvFisheye, 1000, 800, {330, 330, 500, 400, -0.02, 0.003}},
        Camera{CameraModel::kFov, 1000, 800, {500, 500, 500, 400, 0.9}}}) {
    Simulation scene;
    scene.least_cosine = 0.05;
    scene.truth.cameras.push_back(camera);
    scene.add_points(1200, {}, {6, 6, 6});
    for (int i = 0; i < 8; ++i) {
      scene.add_view(looking_at(Vec3d{0, 0, 6} + scene.jitter({4, 3, 0}), scene.jitter({1, 1, 1})));
    }
    const Model model = map(scene.capture(false), stream()).at(0);
    ASSERT_EQ(model.images.size(), 8);
    EXPECT_EQ(model.cameras.at(0).model, camera.model);
    EXPECT_NEAR(model.cameras[0].focal_length() / camera.focal_length(), 1, 0.005);
    EXPECT_LT(worst_pair_error(model, scene.truth), 0.5);
  }
}

TEST_P(Mapper, ChangesOnlyWhatItMayAndNeedsNoScales) {
  Simulation scene = orbit(7, 800, {512, 391});
  Capture capture = scene.capture(true);
  for (CaptureImage& image : capture.images) std::ranges::fill(image.scales, 0);
  const auto parameters_with = [&](const Refinement& refine) {
    capture.cameras[0].refine = refine;
    const Model model = map(capture, stream()).at(0);
    EXPECT_EQ(model.images.size(), 7);
    return model.cameras.at(0).parameters;
  };
  const auto& given = capture.cameras[0].guess.parameters;
  EXPECT_EQ(parameters_with({.focal_length = false, .distortion = false}), given);
  auto found = parameters_with({.principal_point = false});
  EXPECT_NEAR(found[0], 800, 5);
  EXPECT_EQ(found[1], 500);
  found = parameters_with({.focal_length = false, .principal_point = true});
  EXPECT_EQ(found[0], given[0]);
  EXPECT_NEAR(found[1], 512, 5);
}

TEST(FocalLengths, ComeFromPairsAlone) {
  for (const double focal : {550.0, 2400.0}) {
    const auto cameras = calibrate_from_pairs(orbit(6, focal).capture(false));
    EXPECT_NEAR(cameras.at(0).focal_length() / focal, 1, 0.08);
  }
}

}  // namespace
}  // namespace tiepoint
