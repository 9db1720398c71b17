// Scenes and motions that mislead.
#include <numbers>

#include "mapper/simulated_capture.h"
#include "testing/pose_errors.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using Scenes = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Scenes);

void may_zoom(Capture& capture) {
  capture.cameras[0].may_zoom = !capture.cameras[0].focal_is_known;
}

TEST_P(Scenes, APanoramaGivesNoModelAtAnyFocalLength) {
  for (const double focal : {500.0, 2500.0, 6000.0}) {
    for (const bool focal_is_known : {true, false}) {
      Simulation scene;
      scene.add_camera(focal, {500, 400}, focal < 1000 ? -0.03 : 0.05);
      const double frame = 8 * 1000 / focal;
      scene.add_points(1500, {0, 0, 8}, {frame * 1.2, frame * 0.7, 2});
      for (int i = 0; i < 8; ++i) {
        const Vec3d target{(i % 4 - 1.5) * 0.3 * frame, i < 4 ? 0.12 * frame : -0.12 * frame, 8};
        scene.add_view(looking_at(target, {}));
      }
      const Capture capture = scene.capture(focal_is_known, may_zoom);
      ASSERT_GE(capture.pairs.size(), 12);
      EXPECT_TRUE(map(capture, stream()).empty()) << focal << ' ' << focal_is_known;
    }
  }
}

TEST_P(Scenes, NorDoesATripodWithAZoom) {
  Simulation scene;
  scene.add_points(1500, {0, 0, 8}, {8, 4, 2});
  for (int i = 0; i < 6; ++i) {
    scene.add_camera(800 * pow(1.15, i));
    scene.add_view(looking_at({0.8 * i - 2, 0.3 * sin(i), 8}, {}));
  }
  EXPECT_TRUE(map(scene.capture(false), stream()).empty());
}

TEST_P(Scenes, AWallIsFoundFlat) {
  for (const double sway : {0.0, 2.0}) {
    for (const bool focal_is_known : {true, false}) {
      SCOPED_TRACE(fmt::format("{} {}", sway, focal_is_known));
      Simulation scene;
      scene.add_camera(900, {500, 400}, sway == 0 ? 0 : -0.05);  // A mere shift cannot tell it.
      scene.add_points(1500, {0, 0, 8}, {9, 5, 0});
      for (int i = 0; i < 8; ++i) {
        const Vec3d from = Vec3d{1.2 * i - 4, i % 2 - 0.5, 0} + scene.jitter({0, 0, sway / 2});
        scene.add_view(looking_at(from + Vec3d{0, 0, 8} + scene.jitter({sway, sway, 0}), from));
      }
      const auto models = map(scene.capture(focal_is_known, may_zoom), stream());
      ASSERT_EQ(models.size(), 1);
      EXPECT_EQ(models[0].images.size(), 8);
      EXPECT_LT(worst_pair_error(models[0], scene.truth), sway == 0 ? 2 : 1);
    }
  }
}

TEST_P(Scenes, DuplicatesShareAPose) {
  Simulation scene = orbit(5, 900);
  Capture capture = scene.capture(false, [](Capture& own) {
    // Image 5 is a copy of image 1.
    own.images.push_back(own.images[1]);
    own.images[5].name = "005";
    ImagePair twins{{1, 5}, {}};
    for (std::uint32_t i = 0; i < own.images[1].keypoints.size(); ++i)
      twins.matches.push_back({i, i});
    for (ImagePair pair : std::vector(own.pairs)) {
      if (std::ranges::count(pair.images, 1) == 0) continue;
      std::ranges::replace(pair.images, 1U, 5U);
      own.pairs.push_back(pair);
    }
    own.pairs.push_back(twins);
  });
  Model model = map(capture, stream()).at(0);
  ASSERT_EQ(model.images.size(), 6);
  EXPECT_LT(norm(model.images[1].cam_from_world.origin() - model.images[5].cam_from_world.origin()),
            2e-3);
  model.images.pop_back();
  EXPECT_LT(worst_pair_error(model, scene.truth), 0.3);
}

TEST_P(Scenes, AFacadeThatRepeatsIsNotFolded) {
  Simulation scene;
  scene.add_camera(900);
  scene.add_points(1800, {15, 0, 8}, {21, 3, 1});
  for (std::size_t i = 0; i < 1800; ++i) {
    if (scene.truth.points[i][0] > 6 || i % 3 == 0) continue;
    scene.look_alikes[i] = scene.truth.points.size();
    scene.truth.points.push_back(scene.truth.points[i] + Vec3d{26, 0, 0});
  }
  for (int i = 0; i < 20; ++i) {
    const Vec3d from = Vec3d{1.6 * i, 0, 0} + scene.jitter({0, 0.3, 0.5});
    scene.add_view(looking_at(from + Vec3d{0, 0, 8} + scene.jitter({1, 1, 0}), from));
  }
  const Capture capture = scene.capture(true);
  ASSERT_TRUE(std::ranges::any_of(capture.pairs, [](const ImagePair& pair) {
    return pair.images[1] > pair.images[0] + 12 && pair.matches.size() > 60;
  }));
  const auto models = map(capture, stream());
  ASSERT_EQ(models.size(), 1);
  EXPECT_EQ(models[0].images.size(), 20);
  EXPECT_LT(worst_pair_error(models[0], scene.truth), 1);
}

TEST_P(Scenes, ALongLoopCloses) {
  constexpr int kViews = 100;  // They drift apart by hundreds of pixels.
  const auto outwards = [](double turns) {
    return Vec3d{sin(2 * std::numbers::pi * turns), 0, cos(2 * std::numbers::pi * turns)};
  };
  Simulation scene;
  scene.add_camera(900);
  scene.noise = 0.6;
  scene.farthest_sight = 12;
  for (int i = 0; i < 5000; ++i) {
    scene.truth.points.push_back(outwards(scene.random.uniform()) * 35.0 + scene.jitter({1, 3, 1}));
  }
  for (int i = 0; i < kViews; ++i) {
    const Vec3d out = outwards(static_cast<double>(i) / kViews);
    scene.add_view(looking_at(out * 37.0, out * 27.0 + scene.jitter({0.2, 0.2, 0.2})));
  }
  const auto models = map(scene.capture(false), stream());
  ASSERT_EQ(models.size(), 1);
  const Model& model = models[0];
  ASSERT_EQ(model.images.size(), kViews);
  // Every three photos in a row share points, wherever the two ends met.
  std::array<int, kViews> shared{};
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    std::array<bool, kViews> sees{};
    for (const Observation& seen : model.track(point)) sees[seen.image] = true;
    for (int i = 0; i < kViews; ++i) {
      if (sees[i] && sees[(i + 1) % kViews] && sees[(i + 2) % kViews]) ++shared[i];
    }
  }
  EXPECT_GT(std::ranges::min(shared), 40);
  EXPECT_LT(worst_pair_error(model, scene.truth), 1.5);
}

}  // namespace
}  // namespace tiepoint
