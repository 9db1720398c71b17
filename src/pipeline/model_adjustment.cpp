#include "tiepoint/model_adjustment.h"

#include "core/fail.h"
#include "io/model_check.h"
#include "pipeline/solve_run.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/model_analysis.h"

namespace tiepoint {
namespace {

/// The simplest model that adjust_bundle() takes and of which each image's is a special case: the
/// same parameters, and then zeros.
CameraModel common_model(const Model& model) {
  CameraModel common = CameraModel::kSimpleRadial;
  for (const PosedImage& image : model.images) {
    const PosedImage& first = model.images.front();
    const CameraModel own = model.cameras[image.camera].model;
    if (own > CameraModel::kOpenCv) fail("{} cameras cannot be adjusted", name_of(own));
    if (focal_count(own) != focal_count(model.cameras[first.camera].model)) {
      fail(
          "the cameras of {} and {} cannot be adjusted together, as one has two focal lengths: "
          "convert all to PINHOLE or OPENCV",
          first.name, image.name);
    }
    if (focal_count(own) == 2) common = CameraModel::kOpenCv;
    if (own == CameraModel::kRadial) common = own;
  }
  return common;
}

std::vector<BundleObservation> list_observations(const Model& model) {
  std::vector<BundleObservation> observations(model.observations.size());
  const auto list = [&](std::size_t point) {
    std::size_t next = model.track_starts[point];
    for (const auto [image, keypoint] : model.track(point)) {
      observations[next++] = {image, static_cast<std::uint32_t>(point),
                              model.images[image].keypoints[keypoint]};
    }
  };
  parallel_for(model.points.size(), list, 1024);
  return observations;
}

CameraFreedom freedom_of(CameraModel model, const AdjustOptions& options) {
  CameraFreedom freedom;
  for (int k = 0; k < parameter_count(model); ++k) {
    freedom.is_free[k] = k < focal_count(model)       ? options.refine_focal_length
                         : k < focal_count(model) + 2 ? options.refine_principal_point
                                                      : options.refine_distortion;
  }
  return freedom;
}

OptimizeSummary adjust(Model& model, const AdjustOptions& options) {
  SolveRun run("the model", {.device = options.device,
                             .max_iterations = options.max_iterations,
                             .loss_scale = options.loss_scale});
  check_model(model, "cannot adjust the model");
  const CameraModel common = common_model(model);
  std::vector<Camera> cameras = model.cameras;
  std::vector<CameraFreedom> freedom;
  freedom.reserve(cameras.size());
  for (Camera& camera : cameras)
    freedom.push_back(freedom_of(std::exchange(camera.model, common), options));
  std::vector<Pose> poses;
  std::vector<std::uint32_t> camera_of_view;
  for (const PosedImage& image : model.images) {
    const auto& [rotation, translation] = image.cam_from_world;
    poses.push_back({rotation.renormalized(), translation});
    camera_of_view.push_back(image.camera);
  }
  const std::vector<BundleObservation> observations = list_observations(model);
  const std::vector<std::uint8_t> is_fixed(options.refine_poses ? 0 : poses.size(), 1);

  OptimizeSummary summary =
      run.solve_bundle(observations.size(), [&](const BundleOptions& fit, const Stream& stream) {
        return adjust_bundle(
            {cameras, freedom, poses, camera_of_view, is_fixed, model.points, observations}, fit,
            stream);
      });
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    model.cameras[i].parameters = cameras[i].parameters;
  }
  for (std::size_t i = 0; options.refine_poses && i < poses.size(); ++i) {
    model.images[i].cam_from_world = poses[i];
  }
  measure_errors(model);
  return summary;
}

}  // namespace

OptimizeSummary adjust_model(Model& model, const AdjustOptions& options) {
  OptimizeSummary summary;
  with_threads(options.threads, [&] { summary = adjust(model, options); });
  return summary;
}

}  // namespace tiepoint
