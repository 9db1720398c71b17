#include <gtest/gtest.h>

#include <algorithm>

#include "geometry/solvers/five_point.h"
#include "geometry/solvers/four_point.h"
#include "geometry/solvers/seven_point.h"
#include "geometry/solvers/three_point.h"
#include "geometry/test_scenes.h"

namespace tiepoint {
namespace {

template <int N>
Sample<float, N> sample_of(const TestScene& scene) {
  Sample<float, N> sample;
  for (int i = 0; i < N; ++i) sample[i] = {scene.first[i], scene.second[i]};
  return sample;
}

double distance(const Affine<float>& model, const Pose& truth) {
  return norm(model.linear.cast<double>() - truth.rotation.matrix()) +
         norm(model.offset.cast<double>() - truth.translation);
}

/// The share of exact samples in single precision that have a valid solution near the truth.
/// `solve(scene, report)` calls `report(distance from the truth, is_valid)` for each.
template <class Solve>
double share_solved(SceneRecipe recipe, double tolerance, Solve solve) {
  constexpr int kTrials = 2000;
  recipe.count = 8;
  recipe.inlier_share = 1;
  recipe.noise = 0;
  int solved = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    bool is_solved = false;
    solve(TestScene(recipe, trial),
          [&](double error, bool is_valid) { is_solved |= is_valid && error < tolerance; });
    solved += is_solved ? 1 : 0;
  }
  return static_cast<double>(solved) / kTrials;
}

TEST(RealRoots, AreThoseOfTheLinearFactors) {
  for (int trial = 0; trial < 200; ++trial) {
    Random random(trial);
    const Vec3d truth{random.uniform(-50, -1), random.uniform(-0.9, 0.9), random.uniform(1, 50)};
    const Vec3d without_roots{random.uniform(2, 9), random.uniform(-2, 2), 1};
    const auto roots = real_roots(convolve(convolve(Vec2d{-truth[0], 1}, Vec2d{truth[1], -1}),
                                           convolve(Vec2d{-truth[2], 1}, without_roots)));
    std::vector<double> found;
    for (int i = 0; i < 5; ++i) {
      if (roots.is_root[i]) found.push_back(roots.places[i]);
    }
    ASSERT_EQ(found.size(), 3);
    for (int i = 0; i < 3; ++i) EXPECT_NEAR(found[i], truth[i], 1e-6);
  }
}

TEST(MinimalSolvers, FivePointsGiveTheRelativePose) {
  const auto solve = [](const TestScene& scene, auto report) {
    solve_five_point(sample_of<5>(scene), [&](const Affine<float>& model, bool is_valid) {
      report(distance(model, scene.second_from_first), is_valid);
    });
  };
  // Rounding spoils some samples, most of all on planes. RANSAC allows for losing half.
  EXPECT_GT(share_solved({}, 1e-2, solve), 0.88);
  EXPECT_GT(share_solved({.half_view = 0}, 1e-2, solve), 0.88);
  EXPECT_GT(share_solved({.half_view = 0.1}, 1e-2, solve), 0.88);
  EXPECT_GT(share_solved({.plane_share = 1}, 1e-2, solve), 0.6);
  EXPECT_GT(share_solved({.heading = {0, 0, 1}}, 1e-2, solve), 0.75);
}

TEST(MinimalSolvers, SevenPointsGiveTheEpipolarMatrix) {
  const auto solve = [](const TestScene& scene, auto report) {
    const Pose& pose = scene.second_from_first;
    const Mat3d truth = normalized(cross_matrix(pose.translation) * pose.rotation.matrix());
    solve_seven_point(sample_of<7>(scene), [&](const Mat3f& model, bool is_valid) {
      const Mat3d f = normalized(model.cast<double>());
      report(std::min(norm(f - truth), norm(f + truth)), is_valid);
    });
  };
  EXPECT_GT(share_solved({}, 1e-3, solve), 0.97);
  EXPECT_GT(share_solved({.half_view = 0}, 1e-3, solve), 0.97);
  EXPECT_GT(share_solved({.half_view = 0.1}, 1e-2, solve), 0.97);
}

TEST(MinimalSolvers, FourPointsGiveTheRestOfTheirPlane) {
  const auto solve = [](const TestScene& scene, auto report) {
    solve_four_point(sample_of<4>(scene), [&](const Mat3f& model, bool is_valid) {
      report(angle_between(model * scene.first[7], scene.second[7]), is_valid);
    });
  };
  EXPECT_GT(share_solved({.plane_share = 1}, 1e-4, solve), 0.98);
}

TEST(MinimalSolvers, ThreePointsGiveTheAbsolutePose) {
  const auto solve = [](const TestScene& scene, auto report) {
    Sample<float, 3> sample = sample_of<3>(scene);
    for (int i = 0; i < 3; ++i) sample[i].first = scene.points[i].cast<float>();
    solve_three_point(sample, [&](const Affine<float>& model, bool is_valid) {
      report(distance(model, scene.second_from_first), is_valid);
    });
  };
  EXPECT_GT(share_solved({}, 1e-2, solve), 0.95);
  EXPECT_GT(share_solved({.half_view = 0}, 1e-2, solve), 0.95);
  EXPECT_GT(share_solved({.half_view = 0.05}, 1e-2, solve), 0.9);
}

}  // namespace
}  // namespace tiepoint
