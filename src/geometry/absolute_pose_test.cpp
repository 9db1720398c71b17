#include "geometry/absolute_pose.h"

#include <algorithm>

#include "geometry/test_scenes.h"
#include "testing/support.h"
#include "tiepoint/buffer.h"

namespace tiepoint {
namespace {

constexpr float kMaxError = 3e-3F;

/// The second cameras of test scenes, in a world that is moved and scaled.
struct Registration {
  std::vector<TestScene> scenes;
  Pose world_from_scene;
  double scale = 1;
  std::vector<AbsolutePose> found;
  std::vector<std::uint8_t> mask;

  Registration(const SceneRecipe& recipe, int size, int first_seed = 0) {
    for (int i = 0; i < size; ++i) scenes.emplace_back(recipe, first_seed + i);
  }

  Registration& run(const Stream& stream, std::uint64_t first_key = 0) {
    std::vector<AbsolutePoseProblem> problems;
    std::vector<Vec3f> bearings;
    std::vector<Vec3d> points;
    for (const TestScene& scene : scenes) {
      problems.push_back({static_cast<std::uint32_t>(points.size()),
                          static_cast<std::uint32_t>(scene.points.size()), kMaxError,
                          first_key + problems.size()});
      bearings.append_range(scene.second);
      for (const Vec3d& point : scene.points) points.push_back(world_from_scene * point * scale);
    }
    Buffer<std::uint8_t> is_inlier(points.size(), stream);
    found = estimate_absolute_poses(problems, to_device(bearings, stream).span(),
                                    to_device(points, stream).span(), {}, is_inlier.span(), stream);
    mask = to_host(is_inlier);
    return *this;
  }

  void expect_truth(double degrees, double distance) const {
    for (std::size_t i = 0; i < scenes.size(); ++i) {
      SCOPED_TRACE(i);
      const Pose truth = scenes[i].second_from_first * world_from_scene.inverse();
      const Pose& pose = found[i].cam_from_world;
      EXPECT_LT(angle_between(pose.rotation, truth.rotation) / kDegree, degrees);
      EXPECT_LT(norm(pose.origin() / scale - truth.origin()), distance);
      const std::uint8_t* own = &mask[i * scenes[i].points.size()];
      EXPECT_GT(scenes[i].share_kept(own, true), 0.99);
      EXPECT_LT(scenes[i].share_kept(own, false), 0.03);
    }
  }
};

using AbsolutePoses = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(AbsolutePoses);

TEST_P(AbsolutePoses, AreFoundInWideNarrowAndSphericalViews) {
  Registration({}, 100).run(stream()).expect_truth(0.04, 0.004);
  Registration({.half_view = 0}, 100).run(stream()).expect_truth(0.04, 0.004);
  Registration({.noise = 1e-4, .half_view = 0.05}, 100).run(stream()).expect_truth(0.06, 0.006);
}

TEST_P(AbsolutePoses, AreFoundOnAPlane) {
  Registration({.plane_share = 1}, 100).run(stream()).expect_truth(0.15, 0.02);
}

TEST_P(AbsolutePoses, AreFoundAmongManyOutliers) {
  Registration({.count = 1000, .inlier_share = 0.15}, 30).run(stream()).expect_truth(0.06, 0.006);
}

TEST_P(AbsolutePoses, AreExactFarFromTheOriginAndAtAnyScale) {
  for (const double scale : {1e-6, 1.0, 1e6}) {
    Registration registration({.inlier_share = 1, .noise = 0}, 20);
    registration.world_from_scene = {Rotation::exp({2, -1, 1}), {4e6, -5e6, 1e6}};
    registration.scale = scale;
    registration.run(stream()).expect_truth(1e-4, 1e-5);
  }
}

TEST_P(AbsolutePoses, AreNotUpsetByWildPoints) {
  Registration registration({}, 20);
  for (TestScene& scene : registration.scenes) {
    for (const int i : {0, 1, 150}) {
      scene.points[i] = {1e100, -1e25, 0};
      scene.is_true[i] = false;
    }
  }
  registration.run(stream()).expect_truth(0.04, 0.004);
}

TEST_P(AbsolutePoses, AreNotFoundInRandomMatches) {
  for (const int count : {0, 2, 30, 500}) {
    Registration registration({.count = count, .inlier_share = 0, .half_view = 0.05}, 20);
    for (const AbsolutePose& pose : registration.run(stream()).found) {
      EXPECT_EQ(pose.inlier_count, 0);
      EXPECT_EQ(pose.score, count);
    }
    EXPECT_EQ(std::ranges::count(registration.mask, 0), 20 * count);
  }
}

TEST_P(AbsolutePoses, TheScoreIsTheTruncatedCost) {
  const Registration registration = Registration({}, 1).run(stream());
  const TestScene& scene = registration.scenes[0];
  double cost = 0;
  for (std::size_t i = 0; i < scene.points.size(); ++i) {
    const double angle = angle_between(registration.found[0].cam_from_world * scene.points[i],
                                       scene.second[i].cast<double>());
    cost += std::min(1.0, square(angle / kMaxError));
  }
  EXPECT_NEAR(registration.found[0].score, cost, 0.01);
}

TEST_P(AbsolutePoses, TheTrueFocalLengthScoresBest) {
  const auto score = [&](double factor) {
    return Registration({.focal_factor = factor}, 1).run(stream()).found[0].score;
  };
  EXPECT_LT(score(1), score(0.95));
  EXPECT_LT(score(1), score(1.05));
}

TEST_P(AbsolutePoses, DoNotDependOnTheBatch) {
  const Registration whole = Registration({.count = 203}, 20).run(stream());
  const Registration alone = Registration({.count = 203}, 1, 13).run(stream(), 13);
  EXPECT_EQ(alone.found[0].score, whole.found[13].score);
  EXPECT_TRUE(std::ranges::equal(alone.found[0].cam_from_world.translation.entries,
                                 whole.found[13].cam_from_world.translation.entries));
}

}  // namespace
}  // namespace tiepoint
