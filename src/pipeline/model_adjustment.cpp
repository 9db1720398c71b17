#include "tiepoint/model_adjustment.h"

#include "io/model_check.h"
#include "pipeline/solve_run.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/model_analysis.h"

namespace tiepoint {
namespace {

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
  std::vector<CameraFreedom> freedom;
  freedom.reserve(model.cameras.size());
  for (const Camera& camera : model.cameras) freedom.push_back(freedom_of(camera.model, options));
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
        return adjust_bundle({model.cameras,
                              freedom,
                              poses,
                              camera_of_view,
                              is_fixed,
                              model.points,
                              observations,
                              {},
                              !options.refine_points},
                             fit, stream);
      });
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
