#include "mapper/adjustment.h"

#include <limits>
#include <vector>

#include "mapper/fitting.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

BundleSummary adjust(PartialModel& model, std::span<const std::uint32_t> images,
                     std::span<const PointId> points, std::span<const CameraFreedom> freedom,
                     const BundleOptions& options, const Stream& stream) {
  constexpr std::uint32_t kNoView = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> view_of_image(model.cam_from_world.size(), kNoView);
  std::vector<Pose> poses;
  std::vector<std::uint32_t> camera_of_view;
  const auto add_view = [&](std::uint32_t image) {
    if (view_of_image[image] != kNoView) return;
    view_of_image[image] = static_cast<std::uint32_t>(poses.size());
    poses.push_back(model.cam_from_world[image]);
    camera_of_view.push_back(model.capture().images[image].camera);
  };
  for (const std::uint32_t image : images) add_view(image);
  if (images.size() < model.placed().size()) {
    for (const PointId point : points) {
      for (const Node node : model.track(point)) add_view(model.graph().image_of(node));
    }
  }
  std::vector<std::uint8_t> view_is_fixed(images.size(), 0);
  view_is_fixed.resize(poses.size(), 1);

  std::vector<std::size_t> starts{0};
  starts.reserve(points.size() + 1);
  for (const PointId point : points) starts.push_back(starts.back() + model.track(point).size());
  LargeArray<Vec3d> positions(points.size());
  LargeArray<BundleObservation> observations(starts.back());
  const auto gather = [&](std::size_t i) {
    positions[i] = model.position(points[i]);
    std::size_t next = starts[i];
    for (const Node node : model.track(points[i])) {
      observations[next++] = {view_of_image[model.graph().image_of(node)],
                              static_cast<std::uint32_t>(i), model.pixel(node).cast<float>(),
                              static_cast<float>(1 / sqrt(model.variance(node)))};
    }
  };
  parallel_for(points.size(), gather, 1024);

  std::vector<PositionPrior> priors;
  for (const auto& [image, position, weight] : model.position_priors) {
    const std::uint32_t view = view_of_image[image];
    if (view < images.size()) priors.push_back({view, position, weight});
  }

  const Bundle bundle{.cameras = model.cameras,
                      .camera_freedom = freedom,
                      .cam_from_world = poses,
                      .camera_of_view = camera_of_view,
                      .view_is_fixed = view_is_fixed,
                      .points = positions.span(),
                      .observations = observations.span(),
                      .position_priors = priors};
  BundleSummary summary;
  const auto solve = [&](std::size_t stored_bytes, const Stream& where) {
    BundleOptions lean = options;
    lean.most_stored_bytes = stored_bytes;
    summary = adjust_bundle(bundle, lean, where);
  };
  as_much_as_fits(options.most_stored_bytes, options.most_stored_bytes / 16, stream, solve);
  for (std::size_t i = 0; i < images.size(); ++i) model.cam_from_world[images[i]] = poses[i];
  parallel_for(points.size(), [&](std::size_t i) { model.move(points[i], positions[i]); }, 16384);
  model.update_rays(images);
  return summary;
}

}  // namespace tiepoint
