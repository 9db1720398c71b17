#include "pipeline/model_adjustment.h"

#include "core/fail.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

/// The simplest model that adjust_bundle() takes and of which each image's is a special case: the
/// same parameters, and then zeros.
CameraModel common_model(const Model& model) {
  CameraModel common = CameraModel::kSimpleRadial;
  for (const PosedImage& image : model.images) {
    const PosedImage& first = model.images.front();
    const CameraModel own = model.cameras[image.camera].model;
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

void measure_errors(Model& model, std::span<const BundleObservation> observations) {
  const auto measure = [&](std::size_t point) {
    const auto track = observations.subspan(model.track_starts[point], model.track(point).size());
    double sum = 0;
    for (const BundleObservation& seen : track) {
      const PosedImage& image = model.images[seen.view];
      sum += norm(project(model.cameras[image.camera], image.cam_from_world * model.points[point]) -
                  seen.pixel.cast<double>());
    }
    if (!track.empty()) model.errors[point] = static_cast<float>(sum / std::ssize(track));
  };
  parallel_for(model.points.size(), measure, 1024);
}

}  // namespace

BundleSummary adjust_model(Model& model, bool frees_principal_point, const BundleOptions& options,
                           const Stream& stream) {
  const CameraModel common = common_model(model);
  std::vector<Camera> cameras = model.cameras;
  std::vector<CameraFreedom> freedom(cameras.size());
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    const CameraModel own = std::exchange(cameras[i].model, common);
    for (int k = 0; k < parameter_count(own); ++k) {
      const bool is_principal = k == focal_count(own) || k == focal_count(own) + 1;
      freedom[i].is_free[k] = frees_principal_point || !is_principal;
    }
  }
  std::vector<Pose> poses;
  std::vector<std::uint32_t> camera_of_view;
  for (const PosedImage& image : model.images) {
    const auto& [rotation, translation] = image.cam_from_world;
    poses.push_back({rotation.renormalized(), translation});
    camera_of_view.push_back(image.camera);
  }
  const std::vector<BundleObservation> observations = list_observations(model);

  BundleSummary summary = adjust_bundle(
      {cameras, freedom, poses, camera_of_view, {}, model.points, observations}, options, stream);
  if (!summary.succeeded) return summary;
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    model.cameras[i].parameters = cameras[i].parameters;
  }
  for (std::size_t i = 0; i < poses.size(); ++i) model.images[i].cam_from_world = poses[i];
  measure_errors(model, observations);
  return summary;
}

}  // namespace tiepoint
