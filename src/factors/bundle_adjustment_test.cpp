#include "factors/bundle_adjustment.h"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <limits>

#include "factors/test_scene.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/graph/reprojection.h"

namespace tiepoint {
namespace {

using AdjustBundle = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(AdjustBundle);

BundleOptions tight(double loss_scale = 0) { return {100, 1e-12, loss_scale, false, {}}; }

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

bool same_state(const TestScene& a, const TestScene& b) {
  return same_bits(a.poses, b.poses) && same_bits(a.points, b.points) &&
         std::ranges::equal(a.cameras, b.cameras, {}, &Camera::parameters, &Camera::parameters);
}

TestScene disturbed(const TestSceneShape& shape) {
  TestScene scene(shape);
  scene.disturb();
  return scene;
}

/// By central differences: of the pixel, by the view's step, the camera and the point.
Matrix<double, 2, 13> numeric_jacobian(const TestScene& scene, const BundleObservation& seen) {
  const auto pixel_after = [&](const Vector<double, 13>& step) {
    Camera camera = scene.cameras[scene.camera_of_view[seen.view]];
    for (int i = 0; i < 4; ++i) camera.parameters[i] += step[6 + i];
    const Pose moved =
        graph::Pose3Variable::retract(scene.poses[seen.view].inverse(), step.block<6, 1>(0, 0));
    return project(camera, moved.inverse() * (scene.points[seen.point] + step.block<3, 1>(10, 0)));
  };
  Matrix<double, 2, 13> jacobian;
  for (int i = 0; i < 13; ++i) {
    Vector<double, 13> step{};
    step[i] = i >= 6 && i < 10 ? 1 : 1e-5;  // The pixel is linear in each parameter of the camera.
    jacobian.set_block(0, i, (pixel_after(step) - pixel_after(-step)) / (2 * step[i]));
  }
  return jacobian;
}

/// The whole normal equations: views, cameras, points. The first view and one coordinate of the
/// second hold the gauge.
struct DenseOracle {
  explicit DenseOracle(const TestScene& scene) : first_camera(6 * scene.poses.size()) {
    const std::size_t first_point = first_camera + 4 * scene.cameras.size();
    const std::size_t size = first_point + 3 * scene.points.size();
    Eigen::MatrixXd hessian = Eigen::MatrixXd::Zero(size, size);
    descent = Eigen::VectorXd::Zero(size);
    for (const BundleObservation& seen : scene.observations) {
      const auto jacobian = numeric_jacobian(scene, seen) * seen.weight;
      const Vec2d miss =
          (seen.pixel.cast<double>() - scene.pixel(seen.view, seen.point)) * seen.weight;
      cost += squared_norm(miss) / 2;
      const auto column = [&](int i) -> std::size_t {
        if (i < 6) return 6 * seen.view + i;
        return i < 10 ? first_camera + 4 * scene.camera_of_view[seen.view] + i - 6
                      : first_point + 3 * seen.point + i - 10;
      };
      for (int a = 0; a < 13; ++a) {
        descent[column(a)] += dot(jacobian.col(a), miss);
        for (int b = 0; b < 13; ++b) {
          hessian(column(a), column(b)) += dot(jacobian.col(a), jacobian.col(b));
        }
      }
    }
    for (const int i : {0, 1, 2, 3, 4, 5, 6}) hessian(i, i) *= 2;
    factor.compute(hessian);
  }

  [[nodiscard]] double camera_covariance(std::size_t a, std::size_t b) const {
    Eigen::VectorXd unit = Eigen::VectorXd::Zero(descent.size());
    unit[first_camera + a] = 1;
    return Eigen::VectorXd(factor.solve(unit))[first_camera + b];
  }

  /// How far the optimum still is, in standard deviations.
  [[nodiscard]] double distance() const {
    return sqrt(descent.dot(Eigen::VectorXd(factor.solve(descent))));
  }

  std::size_t first_camera;
  double cost = 0;
  Eigen::VectorXd descent;
  Eigen::LLT<Eigen::MatrixXd> factor;
};

TEST(Reprojection, OwnDerivativesMatchFiniteDifferencesAndAutomaticOnes) {
  using Factor = graph::Reprojection<CameraModel::kSimpleRadial>;
  const TestScene scene({.points = 20});
  const auto camera = Lens<CameraModel::kSimpleRadial>::parameters_of(scene.cameras[0]);
  for (const BundleObservation& seen : scene.observations) {
    const Vec3f data{seen.pixel[0], seen.pixel[1], 0.5};
    const Pose view = scene.poses[seen.view].inverse();
    const Vec3d& point = scene.points[seen.point];
    const auto linear = Factor::linearize(data.cast<double>(), view, camera, point);
    EXPECT_LT(norm(linear.jacobian - numeric_jacobian(scene, seen) * 0.5), 1e-5);
    EXPECT_LT(graph::check_jacobian<Factor>(data, view, camera, point).error, 1e-11);
  }
}

TEST_P(AdjustBundle, RecoversCamerasOfEveryModelInOneBundle) {
  TestScene scene({.views = 33, .cameras = kCameraModels, .points = 1500, .mean_track = 8});
  for (int id = 0; id < kCameraModels; ++id) {
    const auto model = static_cast<CameraModel>(id);
    scene.cameras[id] = centred_camera(model, 1600, 1200, 900);
    scene.freedom[id] = {.is_free = {true}};
    if (parameter_count(model) == focal_count(model) + 2) continue;
    scene.cameras[id].parameters[focal_count(model) + 2] = model == CameraModel::kFov ? 0.7 : 0.05;
    scene.freedom[id].is_free[focal_count(model) + 2] = true;
  }
  for (BundleObservation& seen : scene.observations) {
    seen.pixel = scene.pixel(seen.view, seen.point).cast<float>();
  }
  const std::vector<Camera> truth = scene.cameras;
  scene.disturb();
  for (int id = 0; id < kCameraModels; ++id) {
    scene.cameras[id] = truth[id];
    for (int i = 0; i < kMaxCameraParameters; ++i) {
      if (scene.freedom[id].is_free[i]) scene.cameras[id].parameters[i] *= 1.02;
    }
  }
  EXPECT_LT(adjust_bundle(scene.bundle(), {20, 1e-4, 0, false, {}}, stream()).final_cost, 1e-4);
  for (int i = 0; i < kCameraModels * kMaxCameraParameters; ++i) {
    EXPECT_NEAR(scene.cameras[i % kCameraModels].parameters[i / kCameraModels],
                truth[i % kCameraModels].parameters[i / kCameraModels], 1e-3);
  }
}

TEST_P(AdjustBundle, MovesIntoTheFrameOfPositionPriorsAndIgnoresAWrongOne) {
  TestScene scene({.noise = 0});
  std::vector<PositionPrior> priors;
  priors.reserve(scene.poses.size());
  for (std::uint32_t view = 0; view < scene.poses.size(); ++view) {
    priors.push_back({view, scene.poses[view].origin() * 1.02 + Vec3d{0.1, 0, -0.1}, {9, 9, 9}});
  }
  const Vec3d right = std::exchange(priors[4].position, {50, 0, 0});
  Bundle bundle = scene.bundle();
  bundle.position_priors = priors;
  ASSERT_TRUE(adjust_bundle(bundle, {100, 1e-10, 0, false, {}, 2}, stream()).converged);
  EXPECT_LT(norm(scene.poses[4].origin() - right), 1e-3);
}

/// The scene in a graph of the user's, with the default choices.
graph::Graph graph_of(const TestScene& scene) {
  constexpr CameraModel kModel = CameraModel::kSimpleRadial;
  graph::Graph graph;
  std::vector<graph::Variable<graph::CameraVariable<kModel>>> cameras;
  cameras.reserve(scene.cameras.size());
  for (const Camera& camera : scene.cameras) {
    cameras.push_back(
        graph.add_variable<graph::CameraVariable<kModel>>(Lens<kModel>::parameters_of(camera)));
  }
  const auto points = graph.add_variables<graph::PointVariable>(scene.points);
  std::vector<graph::Variable<graph::Pose3Variable>> views;
  views.reserve(scene.poses.size());
  for (const Pose& pose : scene.poses) {
    views.push_back(graph.add_variable<graph::Pose3Variable>(pose.inverse()));
  }
  for (const auto& [view, point, pixel, weight] : scene.observations) {
    graph.add_factor<graph::Reprojection<kModel>>(
        {views[view], cameras[scene.camera_of_view[view]], points[point]},
        {pixel[0], pixel[1], weight});
  }
  return graph;
}

TEST_P(AdjustBundle, AGraphEliminatesThePointsByItselfAndEndsAtTheSameCostInEachPrecision) {
  using graph::Storage;
  TestScene scene = disturbed({});
  std::vector<double> costs;
  for (const Storage storage :
       {Storage::kAutomatic, Storage::kFloat64, Storage::kBfloat16, Storage::kRecomputed}) {
    const graph::Summary summary =
        graph_of(scene).solve({.device = GetParam(), .jacobians = storage});
    EXPECT_TRUE(summary.converged());
    EXPECT_EQ(summary.elimination, graph::Elimination::kLandmarks);
    costs.push_back(summary.final_cost);
  }
  const double best = adjust_bundle(scene.bundle(), tight(), stream()).final_cost;
  for (const double cost : costs) EXPECT_NEAR(cost, best, 1e-4 * best);
}

TEST_P(AdjustBundle, ReachesTheOptimumAndItsCovariances) {
  for (const std::uint32_t cameras : {1, 3, 12}) {
    TestScene scene = disturbed({.cameras = cameras, .points = 220, .mean_track = 6});
    for (BundleObservation& seen : scene.observations) seen.weight = seen.view % 2 == 0 ? 1 : 0.5F;
    BundleOptions options = tight();
    options.wants_camera_covariances = true;
    const BundleSummary summary = adjust_bundle(scene.bundle(), options, stream());
    ASSERT_TRUE(summary.succeeded);
    EXPECT_LE(summary.iterations, 12);
    const DenseOracle oracle(scene);
    EXPECT_NEAR(summary.final_cost, oracle.cost, 1e-8);
    EXPECT_LT(oracle.distance(), 1e-3);
    for (std::size_t i = 0; i < 16 * cameras; i += 3) {
      const std::size_t a = i / 4;
      const std::size_t b = i / 16 * 4 + i % 4;
      const double scale = sqrt(oracle.camera_covariance(a, a) * oracle.camera_covariance(b, b));
      EXPECT_NEAR(summary.camera_covariances[i / 16](a % 4, b % 4), oracle.camera_covariance(a, b),
                  0.01 * scale);
    }
  }
}

TEST_P(AdjustBundle, ReportsThatDrivingStraightLeavesThePrincipalPointOpen) {
  TestScene scene({.points = 2000});
  scene.cameras[0].parameters[3] = 0;
  scene.freedom[0].is_free = {true, true, true, false};
  const auto deviation = [&] {
    for (BundleObservation& seen : scene.observations) {
      seen.pixel = scene.pixel(seen.view, seen.point).cast<float>();
    }
    const auto covariance =
        adjust_bundle(scene.bundle(), {0, 0, 0, true, {}}, stream()).camera_covariances.at(0);
    EXPECT_EQ(norm(covariance.row(3)), 0);
    return sqrt(covariance(1, 1));
  };
  EXPECT_LT(deviation(), 1);
  double distance = 6;
  for (Pose& pose : scene.poses) pose = {{}, {0, 0, distance += 0.5}};
  EXPECT_GT(deviation(), 30);
}

TEST_P(AdjustBundle, RecoversTheCameraOfManyViewsByConjugateGradients) {
  TestScene scene = disturbed({.views = 720, .points = 4000, .noise = 0});
  const BundleSummary summary = adjust_bundle(scene.bundle(), {12, 1e-4, 0, false, {}}, stream());
  EXPECT_LT(summary.final_cost, 1e-4);  // What rounding the pixels to float leaves.
  const Camera truth = TestScene({.points = 0}).cameras[0];
  for (int i = 0; i < 4; ++i) {
    EXPECT_NEAR(scene.cameras[0].parameters[i], truth.parameters[i], 1e-3);
  }
}

/// Each view shares points with a few others alone.
TestScene chain(std::uint32_t cameras) {
  return disturbed({.views = 200, .cameras = cameras, .points = 2500, .widest_stride = 1});
}

TEST_P(AdjustBundle, TwoLevelsReachTheOptimumOfAChainWholeOrInSections) {
  for (const std::uint32_t cameras : {1, 100}) {
    const double best =
        graph_of(chain(cameras)).solve({.solver = graph::Solver::kSparse}).final_cost;
    for (const std::size_t bytes : {1U << 30U, 1U << 18U}) {
      TestScene scene = chain(cameras);
      BundleOptions options{30, 1e-6, 0, false, {}};
      options.most_stored_bytes = bytes;
      const BundleSummary summary = adjust_bundle(scene.bundle(), options, stream());
      EXPECT_TRUE(summary.converged) << cameras << ' ' << bytes;
      EXPECT_NEAR(summary.final_cost, best, 1e-4 * best) << cameras << ' ' << bytes;
    }
  }
}

TEST_P(AdjustBundle, TwoLevelsGiveTheCovariancesOfADenseSolve) {
  TestScene scene = chain(2);
  // More rows than a band has, some of them fixed, and a view that does not move.
  scene.cameras[1] = {CameraModel::kFullOpenCv, 1600, 1200, {1400, 1400, 810, 590, -0.05}};
  scene.freedom[1].is_free.fill(true);
  scene.freedom[1].is_free[5] = false;
  scene.freedom[1].prior = scene.cameras[1].parameters;
  scene.freedom[1].prior_weight.fill(10);
  scene.view_is_fixed.assign(scene.poses.size(), 0);
  scene.view_is_fixed[7] = 1;
  BundleOptions options{0, 0, 0, true, {}};
  const auto dense = adjust_bundle(scene.bundle(), options, stream()).camera_covariances;
  options.most_stored_bytes = std::size_t{1} << 20U;  // Which rules out a dense solve.
  const auto found = adjust_bundle(scene.bundle(), options, stream()).camera_covariances;
  for (const int camera : {0, 1}) {
    for (int i = 0; i < kMaxCameraParameters; ++i) {
      const double wanted = dense.at(camera)(i, i);
      EXPECT_NEAR(found.at(camera)(i, i), wanted, 0.01 * wanted) << camera << ' ' << i;
    }
  }
}

TEST_P(AdjustBundle, ConvergesFarFromTheOrigin) {
  TestScene near = disturbed({});
  TestScene far = near;
  const Vec3d offset{4e6, -5e6, 3e6};
  for (Vec3d& point : far.points) point += offset;
  for (Pose& pose : far.poses) pose = pose * Pose{{}, -offset};
  EXPECT_NEAR(adjust_bundle(far.bundle(), tight(), stream()).final_cost,
              adjust_bundle(near.bundle(), tight(), stream()).final_cost, 1e-3);
}

TEST_P(AdjustBundle, ShrugsOffOutliersAndAPointBehindACamera) {
  TestScene scene = disturbed({});
  for (std::size_t i = 0; i < scene.observations.size(); i += 20) {
    scene.observations[i].pixel[i % 3 % 2] += 200;
  }
  const BundleObservation& seen = scene.observations[7];
  scene.points[seen.point] = scene.poses[seen.view].inverse() * Vec3d{0.1, 0.1, -1};
  ASSERT_TRUE(adjust_bundle(scene.bundle(), {30, 1e-5, 1, false, {}}, stream()).succeeded);
  EXPECT_NEAR(scene.cameras[0].parameters[0], 1400, 2);
  for (const Vec3d& point : scene.points) EXPECT_TRUE(std::isfinite(norm(point)));
}

TEST_P(AdjustBundle, MovesOnlyWhatIsFreeAndObserved) {
  TestScene scene = disturbed({});
  scene.freedom[0].is_free = {true, false, true, false};
  scene.freedom[0].prior[2] = 570;
  scene.freedom[0].prior_weight[2] = 1e3;
  scene.cameras.push_back({CameraModel::kOpenCv, 1, 1, {1, 2, 3, 4, 5}});
  scene.freedom.push_back(scene.freedom[0]);
  scene.poses.push_back(scene.poses[3]);
  scene.camera_of_view.push_back(1);
  scene.points.push_back({1, 2, 3});
  scene.view_is_fixed.resize(scene.poses.size());
  scene.view_is_fixed[2] = 1;
  const TestScene before = scene;
  ASSERT_TRUE(adjust_bundle(scene.bundle(), tight(), stream()).succeeded);
  for (std::size_t view = 0; view < scene.poses.size(); ++view) {
    EXPECT_EQ(same_bits<Pose>({scene.poses[view]}, {before.poses[view]}), view == 2 || view == 12);
  }
  EXPECT_TRUE(same_bits<Vec3d>({scene.points.back()}, {before.points.back()}));
  EXPECT_EQ(scene.cameras[1].parameters, before.cameras[1].parameters);
  EXPECT_NE(scene.cameras[0].parameters[0], before.cameras[0].parameters[0]);
  EXPECT_EQ(scene.cameras[0].parameters[1], before.cameras[0].parameters[1]);
  EXPECT_NEAR(scene.cameras[0].parameters[2], 570, 1e-2);
}

TEST_P(AdjustBundle, TriangulatesWhenEveryCameraIsFixed) {
  const TestScene truth({.noise = 0});
  TestScene scene = truth;
  scene.points = disturbed({.noise = 0}).points;
  scene.freedom[0] = {};
  scene.view_is_fixed.assign(scene.poses.size(), 1);
  ASSERT_TRUE(adjust_bundle(scene.bundle(), tight(), stream()).succeeded);
  for (std::size_t i = 0; i < truth.points.size(); ++i) {
    EXPECT_LT(norm(scene.points[i] - truth.points[i]), 1e-4);
  }
}

TEST_P(AdjustBundle, LeavesTheBundleAsItWasOnFailure) {
  TestScene scene = disturbed({});
  TestScene before = scene;
  BundleOptions abandoning = tight();
  abandoning.on_iteration = [calls = 0]() mutable {
    if (++calls == 3) throw Error("abandoned");
  };
  EXPECT_THROW(adjust_bundle(scene.bundle(), abandoning, stream()), Error);
  for (const float pixel : {std::numeric_limits<float>::quiet_NaN(), HUGE_VALF}) {
    scene.observations[5].pixel[0] = pixel;
    EXPECT_FALSE(adjust_bundle(scene.bundle(), tight(1), stream()).succeeded);
  }
  scene.observations = before.observations;
  scene.observations[5].view = 12;
  EXPECT_THROW(adjust_bundle(scene.bundle(), tight(), stream()), InputError);
  EXPECT_TRUE(same_state(scene, before));
  EXPECT_TRUE(adjust_bundle({}, {}, stream()).succeeded);
}

TEST_P(AdjustBundle, GivesTheSameBitsAtAnyThreadCountAndAgreesWithTheCpu) {
  // A dense solve, one on two levels, and one that forms no matrix.
  for (const TestSceneShape& shape :
       {TestSceneShape{.views = 30, .points = 3000},
        TestSceneShape{.views = 200, .points = 3000, .widest_stride = 1},
        TestSceneShape{.views = 400, .points = 3000}}) {
    const auto adjusted = [&](int threads, const Stream& on) {
      TestScene scene = disturbed(shape);
      with_threads(threads, [&] { adjust_bundle(scene.bundle(), {6, 0, 2, false, {}}, on); });
      return scene;
    };
    const TestScene scene = adjusted(1, stream());
    EXPECT_TRUE(same_state(scene, adjusted(2, stream())));
    if (!stream().is_cuda()) continue;
    EXPECT_NEAR(scene.cameras[0].parameters[0], adjusted(0, {}).cameras[0].parameters[0], 1e-2);
  }
}

}  // namespace
}  // namespace tiepoint
