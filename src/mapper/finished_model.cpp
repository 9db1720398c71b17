#include "mapper/finished_model.h"

#include <map>

#include "mapper/lens_choice.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

Model finished_model(const PartialModel& partial) {
  Model model;
  std::map<std::uint32_t, std::uint32_t> new_camera;
  std::vector<std::uint32_t> new_image(partial.capture().images.size());
  for (const std::uint32_t id : partial.placed()) {
    const CaptureImage& image = partial.capture().images[id];
    const auto [camera, is_new] = new_camera.try_emplace(image.camera, model.cameras.size());
    if (is_new) {
      const CaptureCamera& given = partial.capture().camera_of(id);
      const Camera& found = partial.cameras[image.camera];
      // Of the fisheyes, OPENCV_FISHEYE is the one that other programs read.
      model.cameras.push_back(
          promoted(found, given.model_is_open ? CameraModel::kOpenCvFisheye : given.guess.model));
    }
    new_image[id] = static_cast<std::uint32_t>(model.images.size());
    model.images.push_back({image.name, camera->second, partial.cam_from_world[id], {}, image.id});
  }
  parallel_for(model.images.size(), [&](std::size_t i) {
    model.images[i].keypoints = partial.capture().images[partial.placed()[i]].keypoints;
  });

  const std::vector<PointId> points = partial.all_points();
  model.points.reserve(points.size());
  model.track_starts.reserve(points.size() + 1);
  for (const PointId point : points) {
    model.points.push_back(partial.position(point));
    model.track_starts.push_back(model.track_starts.back() + partial.track(point).size());
  }
  model.colors.assign(points.size(), Color{128, 128, 128});
  model.errors.resize(points.size());
  model.observations.resize(model.track_starts.back());
  const auto copy_track = [&](std::size_t i) {
    const MatchGraph& graph = partial.graph();
    const auto track = partial.track(points[i]);
    std::uint64_t next = model.track_starts[i];
    double errors = 0;
    for (const Node node : track) {
      model.observations[next++] = {new_image[graph.image_of(node)], graph.keypoint_of(node)};
      errors += partial.pixel_error(node, model.points[i]);
    }
    model.errors[i] = static_cast<float>(errors / static_cast<double>(track.size()));
  };
  parallel_for(points.size(), copy_track, 1024);
  return model;
}

}  // namespace tiepoint
