#include "tiepoint/estimation.h"

#include <algorithm>
#include <limits>

#include "geometry/test_scenes.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr Camera kPinhole{CameraModel::kPinhole, 1000, 1000, {1000, 1020, 480, 510}};
constexpr Camera kLonger{CameraModel::kSimplePinhole, 1500, 1500, {1400, 750, 750}};
constexpr Camera kDistorted{CameraModel::kRadial, 1000, 1000, {900, 500, 500, -0.1, 0.02}};

Vec3d homogeneous(const Vec2d& pixel) { return {pixel[0], pixel[1], 1}; }

struct Pixels {
  TestScene scene;
  std::vector<Vec2d> first, second;

  Pixels(const SceneRecipe& recipe, int seed, const Camera& second_camera = kLonger)
      : scene(recipe, seed) {
    for (int i = 0; i < recipe.count; ++i) {
      first.push_back(project(kPinhole, scene.first[i].cast<double>()));
      second.push_back(project(second_camera, scene.second[i].cast<double>()));
    }
  }

  /// The same match without noise.
  [[nodiscard]] std::pair<Vec2d, Vec2d> exact(std::size_t i) const {
    return {project(kPinhole, scene.points[i]),
            project(kLonger, scene.second_from_first * scene.points[i])};
  }

  template <class Model>
  void expect_true_inliers(const Estimate<Model>& estimate) const {
    ASSERT_TRUE(estimate.success);
    const auto mask = to_host(estimate.inliers);
    EXPECT_EQ(std::ranges::count(mask, 1), estimate.inlier_count);
    EXPECT_GT(scene.share_kept(mask.data(), true), 0.98);
    EXPECT_LT(scene.share_kept(mask.data(), false), 0.1);
  }
};

double sampson_distance(const Mat3d& f, const Vec2d& first, const Vec2d& second) {
  const Vec3d line = f * homogeneous(first);
  const Vec3d other = f.transposed() * homogeneous(second);
  return abs(dot(homogeneous(second), line)) /
         sqrt(square(line[0]) + square(line[1]) + square(other[0]) + square(other[1]));
}

double transfer_distance(const Mat3d& h, const Vec2d& first, const Vec2d& second) {
  const Vec3d mapped = h * homogeneous(first);
  EXPECT_GT(mapped[2], 0);
  return norm(mapped / mapped[2] - homogeneous(second));
}

/// The estimate fits the noiseless matches, and its mask follows the distance in pixels.
void expect_fit(const Pixels& pixels, const Estimate<Mat3d>& estimate, double tolerance,
                double (*distance)(const Mat3d&, const Vec2d&, const Vec2d&)) {
  pixels.expect_true_inliers(estimate);
  EXPECT_NEAR(norm(estimate.model), 1, 1e-12);
  const auto mask = to_host(estimate.inliers);
  double sum = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    const auto [first, second] = pixels.exact(i);
    sum += square(distance(estimate.model, first, second));
    const double error = distance(estimate.model, pixels.first[i], pixels.second[i]);
    EXPECT_TRUE(mask[i] == 1 ? error < 4.1 : error > 3.9) << error;
  }
  EXPECT_LT(sqrt(sum / static_cast<double>(mask.size())), tolerance);
}

class Estimation : public DeviceTest {
 protected:
  template <class T>
  [[nodiscard]] Buffer<T> put(const std::vector<T>& values) const {
    return to_device(values, stream());
  }
  [[nodiscard]] auto relative(const Pixels& p, const Camera& camera = kLonger) const {
    return estimate_relative_pose(put(p.first), put(p.second), kPinhole, camera, {}, stream());
  }
  [[nodiscard]] auto fundamental(const Pixels& p) const {
    return estimate_fundamental(put(p.first), put(p.second), {}, stream());
  }
  [[nodiscard]] auto homography(const Pixels& p, const EstimationOptions& options = {}) const {
    return estimate_homography(put(p.first), put(p.second), options, stream());
  }
  [[nodiscard]] auto absolute(const Pixels& p, const Camera& camera = kLonger) const {
    return estimate_absolute_pose(put(p.second), put(p.scene.points), camera, {}, stream());
  }
};
TIEPOINT_ON_EACH_DEVICE(Estimation);

template <class Call>
void expect_refusal(Call call, std::string_view words) {
  try {
    call();
    ADD_FAILURE() << "no error about " << words;
  } catch (const InputError& error) {
    EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
  }
}

TEST_P(Estimation, FindsPosesThroughADistortingLens) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const Pixels pixels({.count = 500, .inlier_share = 0.4}, seed, kDistorted);
    const Pose& truth = pixels.scene.second_from_first;
    const Estimate<Pose> between = relative(pixels, kDistorted);
    pixels.expect_true_inliers(between);
    EXPECT_LT(angle_between(between.model.rotation, truth.rotation), 0.3 * kDegree);
    EXPECT_LT(norm(between.model.translation - truth.translation), 0.01);
    const Estimate<Pose> in_world = absolute(pixels, kDistorted);
    pixels.expect_true_inliers(in_world);
    EXPECT_LT(angle_between(in_world.model.rotation, truth.rotation), 0.04 * kDegree);
    EXPECT_LT(norm(in_world.model.translation - truth.translation), 0.004);
  }
}

TEST_P(Estimation, FindsPosesThroughEveryCameraModel) {
  for (int model = 0; model < kCameraModels; ++model) {
    Camera camera = centred_camera(static_cast<CameraModel>(model), 1000, 1000, 900);
    SCOPED_TRACE(name_of(camera.model));
    for (int i = focal_count(camera.model) + 2; i < parameter_count(camera.model); ++i) {
      camera.parameters[i] = camera.model == CameraModel::kFov ? 0.8 : 0.02;
    }
    const Pixels pixels({.count = 500, .inlier_share = 0.4}, model, camera);
    const Estimate<Pose> found = absolute(pixels, camera);
    pixels.expect_true_inliers(found);
    EXPECT_LT(angle_between(found.model.rotation, pixels.scene.second_from_first.rotation),
              0.04 * kDegree);
  }
}

TEST_P(Estimation, FindsTheRotationOfACameraThatOnlyTurned) {
  for (int seed = 0; seed < 30; ++seed) {
    const Pixels pixels({.noise = seed % 2 * 0.5e-3, .baseline = 0}, seed);
    const Estimate<Pose> estimate = relative(pixels);
    pixels.expect_true_inliers(estimate);
    EXPECT_LT(angle_between(estimate.model.rotation, pixels.scene.second_from_first.rotation),
              0.5 * kDegree);
  }
}

TEST_P(Estimation, FindsTheFundamentalMatrixInPixels) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const Pixels pixels({.count = 500, .heading = {1.0 * (seed % 2), 0, 0.5}}, seed);
    const Estimate<Mat3d> estimate = fundamental(pixels);
    expect_fit(pixels, estimate, 0.3, sampson_distance);
    EXPECT_LT(abs(determinant(estimate.model)), 1e-20);
  }
}

TEST_P(Estimation, FindsTheHomographyInPixels) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Pixels pixels({.count = 500, .inlier_share = 0.4, .noise = 0.3e-3, .plane_share = 1}, seed);
    expect_fit(pixels, homography(pixels), 0.3, transfer_distance);
    pixels.second[0] = {1e12, -1e9};
    pixels.scene.is_true[0] = false;
    pixels.expect_true_inliers(homography(pixels));
  }
}

TEST_P(Estimation, OneExactMatchMoreThanASampleSuffices) {
  const auto exact = [](int count, double plane_share = 0) {
    return Pixels({.count = count, .inlier_share = 1, .noise = 0, .plane_share = plane_share}, 1);
  };
  EXPECT_EQ(absolute(exact(4)).inlier_count, 4);
  EXPECT_EQ(homography(exact(5, 1)).inlier_count, 5);
  EXPECT_EQ(relative(exact(6)).inlier_count, 6);
  EXPECT_EQ(fundamental(exact(8)).inlier_count, 8);
}

TEST_P(Estimation, FailsQuietlyOnTooFewOrMeaninglessMatches) {
  Pixels identical({.count = 50}, 0);
  std::ranges::fill(identical.first, Vec2d{1, 2});
  std::ranges::fill(identical.second, Vec2d{3, 4});
  for (const Pixels& pixels : {Pixels({.count = 0}, 0), Pixels({.count = 3}, 0),
                               Pixels({.count = 25, .inlier_share = 0}, 0), identical}) {
    const auto expect_failure = [&](const auto& estimate) {
      EXPECT_FALSE(estimate.success) << pixels.first.size() << " matches";
      EXPECT_EQ(to_host(estimate.inliers), std::vector<std::uint8_t>(pixels.first.size()));
    };
    expect_failure(relative(pixels));
    expect_failure(fundamental(pixels));
    expect_failure(homography(pixels));
    expect_failure(absolute(pixels));
  }
}

TEST_P(Estimation, NamesWhatIsWrongWithItsInput) {
  Pixels pixels({.count = 20}, 0);
  expect_refusal([&] { return homography(pixels, {.max_error = 0}); }, "max_error");
  expect_refusal([&] { return homography(pixels, {.confidence = 2}); }, "confidence");
  expect_refusal([&] { return homography(pixels, {.max_samples = 0}); }, "max_samples");
  expect_refusal([&] { return relative(pixels, Camera{}); }, "focal length of second_camera");
  Camera broken = kDistorted;
  broken.parameters[4] = std::numeric_limits<double>::quiet_NaN();
  expect_refusal([&] { return absolute(pixels, broken); }, "parameter 4 of camera");
  pixels.scene.points[3][2] = std::numeric_limits<double>::infinity();
  expect_refusal([&] { return absolute(pixels); }, "points[3]");
  pixels.second[7][0] = std::numeric_limits<double>::quiet_NaN();
  expect_refusal([&] { return fundamental(pixels); }, "second[7]");
  pixels.second.pop_back();
  expect_refusal([&] { return relative(pixels); }, "first has 20 elements but second has 19");
}

TEST_P(Estimation, AgreesWithTheCpu) {
  const Pixels pixels({.count = 1000}, 5);
  const Estimate<Pose> reference =
      estimate_absolute_pose(pixels.second, pixels.scene.points, kLonger, {.seed = 1});
  const Estimate<Pose> estimate = absolute(pixels);
  EXPECT_EQ(to_host(estimate.inliers), to_host(reference.inliers));
  EXPECT_LT(angle_between(estimate.model.rotation, reference.model.rotation), 2e-5);
}

}  // namespace
}  // namespace tiepoint
