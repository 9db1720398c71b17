#include "geometry/two_view.h"

#include <algorithm>
#include <cstring>

#include "geometry/test_scenes.h"
#include "testing/support.h"
#include "tiepoint/buffer.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

constexpr float kMaxError = 3e-3F;

struct Batch {
  std::vector<TestScene> scenes;
  std::vector<TwoViewGeometry> found;
  std::vector<TwoViewProblem> problems;
  std::vector<std::uint8_t> mask;

  Batch(const SceneRecipe& recipe, int size, int first_seed = 0) {
    for (int i = 0; i < size; ++i) scenes.emplace_back(recipe, first_seed + i);
  }

  Batch& verify(const Stream& stream, std::uint64_t first_key = 0) {
    std::vector<Vec3f> first;
    std::vector<Vec3f> second;
    problems.clear();
    for (const TestScene& scene : scenes) {
      problems.push_back({static_cast<std::uint32_t>(first.size()),
                          static_cast<std::uint32_t>(scene.first.size()), kMaxError, true,
                          first_key + problems.size()});
      first.append_range(scene.first);
      second.append_range(scene.second);
    }
    auto is_inlier = to_device(std::vector<std::uint8_t>(first.size(), 7), stream);
    found = verify_two_views(problems, to_device(first, stream).span(),
                             to_device(second, stream).span(), {}, is_inlier.span(), stream);
    mask = to_host(is_inlier);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto own = std::span(mask).subspan(problems[i].first, problems[i].count);
      EXPECT_EQ(std::ranges::count(own, 1), found[i].inlier_count);
      EXPECT_EQ(std::ranges::count(own, 0), own.size() - found[i].inlier_count);
    }
    return *this;
  }

  [[nodiscard]] double share_kept(std::size_t i, bool of_true) const {
    return scenes[i].share_kept(&mask[problems[i].first], of_true);
  }
  [[nodiscard]] double rotation_error(std::size_t i) const {
    return angle_between(found[i].second_from_first.rotation, scenes[i].second_from_first.rotation);
  }
  [[nodiscard]] double heading_error(std::size_t i) const {
    return angle_between(found[i].second_from_first.translation,
                         scenes[i].second_from_first.translation);
  }
  [[nodiscard]] auto accepted() const {
    return std::ranges::count_if(found, [](const auto& each) { return each.inlier_count > 0; });
  }

  void expect_true_matches() const {
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_GT(share_kept(i, true), 0.985) << "scene " << i;
      EXPECT_LT(share_kept(i, false), 0.15) << "scene " << i;
    }
  }
  void expect_true_poses(double rotation_degrees, double heading_degrees) const {
    expect_true_matches();
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_TRUE(found[i].is_essential) << "scene " << i;
      EXPECT_LT(rotation_error(i) / kDegree, rotation_degrees) << "scene " << i;
      EXPECT_LT(heading_error(i) / kDegree, heading_degrees) << "scene " << i;
    }
  }
};

using TwoView = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(TwoView);

TEST_P(TwoView, FindsSidewaysMotion) {
  Batch({}, 100).verify(stream()).expect_true_poses(0.3, 0.6);
}

TEST_P(TwoView, FindsForwardAndBackwardMotion) {
  Batch({.heading = {0, 0, 1}}, 100).verify(stream()).expect_true_poses(0.15, 0.8);
  Batch({.heading = {0, 0, -1}}, 100).verify(stream()).expect_true_poses(0.15, 0.8);
}

TEST_P(TwoView, TakesBearingsAllOverTheSphere) {
  Batch({.half_view = 0}, 100).verify(stream()).expect_true_poses(0.1, 0.4);
}

TEST_P(TwoView, CopesWithANarrowView) {
  Batch({.noise = 1e-4, .half_view = 0.1}, 100).verify(stream()).expect_true_poses(1, 1);
}

TEST_P(TwoView, IsExactWithoutNoise) {
  Batch({.inlier_share = 1, .noise = 0}, 50).verify(stream()).expect_true_poses(1e-3, 1e-3);
}

TEST_P(TwoView, ReportsTheMatrixAndTheMedianParallax) {
  const Batch batch = Batch({.count = 301, .inlier_share = 1, .noise = 0}, 1).verify(stream());
  const TestScene& scene = batch.scenes[0];
  std::vector<double> angles;
  for (const Vec3d& point : scene.points) {
    angles.push_back(angle_between(point, point - scene.second_from_first.origin()));
    EXPECT_NEAR(dot(scene.second_from_first * point, batch.found[0].epipolar * point), 0, 1e-4);
  }
  std::ranges::sort(angles);
  EXPECT_NEAR(batch.found[0].median_parallax, angles[150], 2e-5);
  EXPECT_NEAR(squared_norm(batch.found[0].epipolar), 2, 1e-5);
  EXPECT_LT(batch.found[0].homography_inlier_count, 100);
}

TEST_P(TwoView, RecognisesAPlaneAndPicksThePoseThatHasItAhead) {
  for (const double noise : {0.0, 0.5e-3}) {
    const Batch batch = Batch({.noise = noise, .plane_share = 1}, 100).verify(stream());
    batch.expect_true_poses(1, 5);
    for (const TwoViewGeometry& found : batch.found) {
      EXPECT_GT(found.homography_inlier_count, 0.9 * found.inlier_count);
    }
  }
}

TEST_P(TwoView, KeepsTheFewPointsOffADominantPlane) {
  Batch({.count = 600, .plane_share = 0.96}, 100).verify(stream()).expect_true_poses(0.4, 1.5);
}

// Here both twins have the whole plane ahead; the wrong one is tens of degrees off.
TEST_P(TwoView, TellsTheTwinsOfANearlyFlatSceneApart) {
  Batch({.count = 600, .plane_share = 0.96, .heading = {0.5, 0, 1}}, 100)
      .verify(stream())
      .expect_true_poses(1, 5);
}

TEST_P(TwoView, RecognisesAPureRotation) {
  for (const double noise : {0.0, 0.5e-3}) {
    const Batch batch = Batch({.noise = noise, .baseline = 0}, 100).verify(stream());
    batch.expect_true_matches();
    for (std::size_t i = 0; i < batch.found.size(); ++i) {
      EXPECT_GT(batch.found[i].homography_inlier_count, 0.9 * batch.found[i].inlier_count);
      EXPECT_TRUE(batch.found[i].is_essential);
      EXPECT_LT(batch.found[i].median_parallax / kDegree, 0.5) << "scene " << i;
      EXPECT_LT(batch.rotation_error(i) / kDegree, 0.5) << "scene " << i;
    }
  }
}

TEST_P(TwoView, LosesNothingToAWrongFocalLength) {
  for (const double factor : {0.5, 1.05, 3.0}) {
    Batch({.noise = 0.3e-3, .focal_factor = factor}, 50).verify(stream()).expect_true_matches();
  }
}

TEST_P(TwoView, LosesLittleToUnknownDistortion) {
  for (const double distortion : {-0.2, 0.15}) {
    const Batch batch = Batch({.count = 600, .distortion = distortion}, 50).verify(stream());
    double kept = 0;
    for (std::size_t i = 0; i < 50; ++i) {
      kept += batch.share_kept(i, true) / 50;
      EXPECT_LT(batch.share_kept(i, false), 0.08);
    }
    EXPECT_GT(kept, 0.98) << distortion;
  }
}

TEST_P(TwoView, AcceptsFewMatchesIfTheyAgree) {
  EXPECT_EQ(Batch({.count = 16, .inlier_share = 1}, 100).verify(stream()).accepted(), 100);
  EXPECT_GE(Batch({.count = 50, .inlier_share = 0.6}, 100).verify(stream()).accepted(), 97);
}

TEST_P(TwoView, RejectsRandomMatches) {
  for (const double half_view : {0.05, 0.5}) {
    for (const int count : {0, 6, 15, 40, 60, 500}) {
      Batch batch({.count = count, .inlier_share = 0, .half_view = half_view}, 100);
      EXPECT_EQ(batch.verify(stream()).accepted(), 0) << count << " within " << half_view;
    }
  }
}

TEST_P(TwoView, RepeatedMatchesAreNoEvidence) {
  Batch batch({.count = 30, .inlier_share = 0}, 100);
  for (TestScene& scene : batch.scenes) {
    std::copy_n(scene.first.begin(), 15, scene.first.begin() + 15);
    std::copy_n(scene.second.begin(), 15, scene.second.begin() + 15);
  }
  EXPECT_EQ(batch.verify(stream()).accepted(), 0);
}

TEST_P(TwoView, RejectsMatchesThatAllEndInOnePoint) {
  Batch batch({}, 10);
  for (TestScene& scene : batch.scenes) std::ranges::fill(scene.second, Vec3f{0, 0, 1});
  EXPECT_EQ(batch.verify(stream()).accepted(), 0);
}

TEST_P(TwoView, AResultDependsOnNeitherTheBatchNorTheThreads) {
  const SceneRecipe recipe{.count = 203, .inlier_share = 0.5, .plane_share = 0.5};
  const Batch whole = Batch(recipe, 40).verify(stream());
  for (const int i : {0, 17, 39}) {
    Batch alone(recipe, 1, i);
    with_threads(1, [&] { alone.verify(stream(), i); });
    EXPECT_TRUE(std::ranges::equal(alone.mask,
                                   std::span(whole.mask).subspan(whole.problems[i].first, 203)));
    EXPECT_TRUE(
        std::ranges::equal(alone.found[0].epipolar.entries, whole.found[i].epipolar.entries));
    EXPECT_EQ(alone.found[0].median_parallax, whole.found[i].median_parallax);
  }
}

TEST(TwoViewInput, ARangePastTheEndIsRefused) {
  const std::vector<Vec3f> bearings(10);
  std::vector<std::uint8_t> mask(10);
  const std::vector<TwoViewProblem> problems{{5, 6, kMaxError}};
  EXPECT_THROW(verify_two_views(problems, bearings, bearings, {}, mask, {}), InputError);
}

}  // namespace
}  // namespace tiepoint
