#include "pipeline/colors.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>

#include "io/mirror.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/photo.h"

namespace tiepoint {
namespace {

/// A keypoint stands for a patch, so a reduced picture gives its colour, and is quicker to decode.
int shrink_for(const Camera& camera) {
  constexpr int kLeastSide = 640;
  int shrink = 1;
  while (shrink < 8 && max(camera.width, camera.height) / (2 * shrink) >= kLeastSide) shrink *= 2;
  return shrink;
}

Color color_at(const Photo& photo, const Camera& camera, const Vec2f& pixel) {
  const auto index = [](double position, int full, int reduced) {
    return static_cast<std::size_t>(std::clamp(position * reduced / full, 0.0, reduced - 1.0));
  };
  const std::size_t first = (index(pixel[1], camera.height, photo.height) * photo.width +
                             index(pixel[0], camera.width, photo.width)) *
                            photo.channels;
  return {photo.pixels[first], photo.pixels[first + 1], photo.pixels[first + 2]};
}

/// By image of the capture, then by keypoint.
using KeypointColors = std::vector<std::vector<Color>>;

KeypointColors read_keypoint_colors(const PhotoSet& photos, std::span<const Camera> camera_of_image,
                                    Monitor& monitor) {
  KeypointColors colors(photos.capture.images.size());
  if (photos.folder.empty()) return colors;
  parallel_for(colors.size(), [&](std::size_t i) {
    const CaptureImage& image = photos.capture.images[i];
    if (image.keypoints.empty()) return;
    const Monitor::Timer timer(monitor, Stage::kColors);
    const Camera& camera = camera_of_image[i];
    try {
      Photo photo = read_color_image(photos.path(i), shrink_for(camera));
      if (photos.mirrored.contains(i)) flip(photo);
      colors[i].reserve(image.keypoints.size());
      for (const Vec2f& pixel : image.keypoints)
        colors[i].push_back(color_at(photo, camera, pixel));
    } catch (const Error& error) {
      monitor.say(std::string("no colours: ") + error.what());
    }
  });
  return colors;
}

void paint(Model& model, const Capture& capture, const KeypointColors& colors) {
  std::vector<const std::vector<Color>*> of_image;
  // A model's images are in the capture's order.
  for (std::size_t i = 0; of_image.size() < model.images.size(); ++i) {
    if (capture.images[i].name == model.images[of_image.size()].name)
      of_image.push_back(&colors[i]);
  }
  const auto paint_point = [&](std::size_t point) {
    Vec3d sum{};
    double count = 0;
    for (const auto [image, keypoint] : model.track(point)) {
      if (of_image[image]->empty()) continue;
      for (int channel = 0; channel < 3; ++channel)
        sum[channel] += (*of_image[image])[keypoint][channel];
      ++count;
    }
    for (int channel = 0; channel < 3 && count > 0; ++channel) {
      model.colors[point][channel] = static_cast<std::uint8_t>(std::lround(sum[channel] / count));
    }
  };
  parallel_for(model.points.size(), paint_point, 1024);
}

}  // namespace

std::vector<Model> map_and_paint(
    const PhotoSet& photos, Monitor& monitor,
    const std::function<std::vector<Model>(const MapperProgress&)>& run_mapper) {
  monitor.set_total(Stage::kMapping, photos.capture.images.size());
  std::vector<Model> models;
  KeypointColors colors;
  std::vector<Camera> camera_of_image;  // The mapper may change the capture's meanwhile.
  camera_of_image.reserve(photos.capture.images.size());
  for (const CaptureImage& image : photos.capture.images) {
    camera_of_image.push_back(photos.capture.cameras[image.camera].guess);
  }
  const auto report = [&](std::size_t placed) { monitor.set_done(Stage::kMapping, placed); };
  tbb::parallel_invoke([&] { colors = read_keypoint_colors(photos, camera_of_image, monitor); },
                       [&] {
                         const Monitor::Timer timer(monitor, Stage::kMapping);
                         models = run_mapper(report);
                       });
  for (Model& model : models) paint(model, photos.capture, colors);
  return models;
}

}  // namespace tiepoint
