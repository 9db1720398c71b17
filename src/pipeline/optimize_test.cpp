#include "tiepoint/optimize.h"

#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/error.h"
#include "tiepoint/lens.h"
#include "tiepoint/model_io.h"

namespace tiepoint {
namespace {

using Optimize = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Optimize);

struct PublicProblem {
  const char* name;
  double initial_cost;  ///< 0 for a file with no vertices.
  double best_cost;     ///< The lowest that Ceres 2.2 reached from any start.
};

constexpr PublicProblem kPublicProblems[] = {
    {"bal/problem-49-7776-pre.txt", 850'912.46, 13'344.24},
    {"bal/problem-21-11315-pre.txt", 4'413'239.3, 30'378.64},
    {"g2o/intel.g2o", 275.86787, 22.50235},
    {"g2o/manhattan.g2o", 0, 1'774.518},
    {"g2o/city10000.g2o", 327'081'344, 255.9926},
    {"g2o/MIT.g2o", 2'207'090'831, 20.58163},
    {"g2o/sphere2500.g2o", 1'273'905.5, 363.5748},
    {"g2o/parking-garage.g2o", 8'360.009, 0.619345},
    {"g2o/cubicle.g2o", 4'832'858.5, 1'189.957},
};

TEST_P(Optimize, ReachesTheBestKnownCostsOfPublicProblems) {
  const ScratchFolder scratch;
  for (const auto& [name, initial, best] : kPublicProblems) {
    SCOPED_TRACE(name);
    const auto path = test_data(name);
    if (!path) GTEST_SKIP() << "TIEPOINT_DATA has no " << name;
    const auto out = scratch.path() / path->filename();
    const OptimizeSummary summary = optimize(*path, out, {.device = GetParam()});
    if (initial > 0) {
      EXPECT_NEAR(summary.initial_cost, initial, 1e-6 * initial);
    }
    EXPECT_NEAR(summary.final_cost, best, 1e-3 * best);
    EXPECT_TRUE(summary.converged);
    EXPECT_NEAR(optimize(out, out, {.max_iterations = 0}).initial_cost, summary.final_cost,
                1e-9 * best);
  }
}

/// Exact sightings by two cameras in turn, with the points and focal lengths then moved off.
Model make_model(const Camera& first, const Camera& second) {
  Random random(5);
  const auto normals = [&] { return Vec3d{random.normal(), random.normal(), random.normal()}; };
  Model model;
  model.cameras = {first, second};
  for (std::uint32_t i = 0; i < 8; ++i) {
    const Pose pose{Rotation::exp(normals()), Vec3d{0, 0, 8} + normals() * 0.5};
    model.images.push_back({std::to_string(i), i % 2, pose, {}});
  }
  for (std::uint32_t point = 0; point < 100; ++point) {
    const Vec3d position = normals();
    for (std::uint32_t i = 0; i < model.images.size(); ++i) {
      PosedImage& image = model.images[i];
      image.keypoints.push_back(
          project(model.cameras[image.camera], image.cam_from_world * position).cast<float>());
      model.observations.push_back({i, point});
    }
    model.points.push_back(position + normals() * 0.02);
    model.colors.emplace_back();
    model.errors.push_back(9);
    model.track_starts.push_back(model.observations.size());
  }
  for (Camera& camera : model.cameras) camera.parameters[0] += 9;
  return model;
}

TEST_P(Optimize, RecoversEveryCameraModelAndKeepsItsKind) {
  const Camera simple{CameraModel::kSimplePinhole, 640, 480, {500, 320, 240}};
  const Camera one_term{CameraModel::kSimpleRadial, 640, 480, {510, 321, 241, 0.05}};
  const Camera two_terms{CameraModel::kRadial, 640, 480, {520, 322, 242, 0.05, -0.02}};
  const Camera pinhole{CameraModel::kPinhole, 640, 480, {530, 540, 323, 243}};
  const Camera full{CameraModel::kOpenCv, 640, 480, {550, 560, 324, 244, 0.05, -0.02, 0.01, 0.02}};
  const ScratchFolder scratch;
  const auto& folder = scratch.path();
  for (const auto& truth : {std::array{simple, one_term}, std::array{two_terms, one_term},
                            std::array{pinhole, full}, std::array{simple, pinhole}}) {
    write_model(make_model(truth[0], truth[1]), folder);
    EXPECT_LT(optimize(folder, folder, {.device = GetParam()}).final_cost, 1e-6);
    const Model found = read_model(folder);
    EXPECT_LT(found.mean_error(), 1e-4);
    for (std::size_t i = 0; i < truth.size(); ++i) {
      EXPECT_EQ(found.cameras[i].model, truth[i].model);
      for (int k = 0; k < kMaxCameraParameters; ++k) {
        EXPECT_NEAR(found.cameras[i].parameters[k], truth[i].parameters[k], 1e-3);
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint
