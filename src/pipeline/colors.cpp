#include "pipeline/colors.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>

#include "io/jpeg_codec.h"
#include "io/mirror.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"
#include "tiepoint/photo.h"

namespace tiepoint {
namespace {

Color color_at(const Photo& photo, const Camera& camera, const Vec2f& pixel) {
  const auto index = [](double position, int full, int reduced) {
    return static_cast<std::size_t>(std::clamp(position * reduced / full, 0.0, reduced - 1.0));
  };
  const std::size_t first = (index(pixel[1], camera.height, photo.height) * photo.width +
                             index(pixel[0], camera.width, photo.width)) *
                            photo.channels;
  return {photo.pixels[first], photo.pixels[first + 1], photo.pixels[first + 2]};
}

/// The same colours as FeatureStage notes, where it does.
std::vector<Color> read_colors(const PhotoSet& photos, std::size_t image, const Camera& camera) {
  const std::vector<Vec2f>& keypoints = photos.capture.images[image].keypoints;
  const bool is_flipped = photos.mirrored.contains(image);
  const std::filesystem::path path = photos.path(image);
  if (const auto jpeg = read_jpeg_grey_and_colors(path)) {
    // A database's camera may be that of a scaled copy.
    const float across = static_cast<float>(jpeg->grey.width) / camera.width;
    const float down = static_cast<float>(jpeg->grey.height) / camera.height;
    std::vector<Vec2f> pixels = keypoints;
    for (Vec2f& pixel : pixels) pixel = {pixel[0] * across, pixel[1] * down};
    return jpeg->colors.at(pixels, is_flipped);
  }
  Photo photo = read_color_image(path, color_cell_side(camera.width, camera.height));
  if (is_flipped) flip(photo);
  std::vector<Color> colors;
  colors.reserve(keypoints.size());
  for (const Vec2f& pixel : keypoints) colors.push_back(color_at(photo, camera, pixel));
  return colors;
}

/// By image of the capture, then by keypoint.
struct KeypointColors {
  std::vector<std::span<const Color>> of_image;
  std::vector<std::vector<Color>> read_here;
};

KeypointColors gather_colors(const PhotoSet& photos, std::span<const Camera> camera_of_image,
                             Monitor& monitor) {
  KeypointColors colors;
  colors.of_image.assign(photos.keypoint_colors.begin(), photos.keypoint_colors.end());
  colors.of_image.resize(photos.capture.images.size());
  colors.read_here.resize(photos.capture.images.size());
  if (photos.folder.empty()) return colors;
  parallel_for(colors.of_image.size(), [&](std::size_t i) {
    if (colors.of_image[i].size() == photos.capture.images[i].keypoints.size()) return;
    const Monitor::Timer timer(monitor, Stage::kColors);
    try {
      colors.read_here[i] = read_colors(photos, i, camera_of_image[i]);
    } catch (const Error& error) {
      monitor.say(std::string("no colours: ") + error.what());
    }
    colors.of_image[i] = colors.read_here[i];
  });
  return colors;
}

void paint(Model& model, const Capture& capture, const KeypointColors& colors) {
  std::vector<std::span<const Color>> of_image;
  // A model's images are in the capture's order.
  for (std::size_t i = 0; of_image.size() < model.images.size(); ++i) {
    if (capture.images[i].name == model.images[of_image.size()].name)
      of_image.push_back(colors.of_image[i]);
  }
  const auto paint_point = [&](std::size_t point) {
    Vec3d sum{};
    double count = 0;
    for (const auto [image, keypoint] : model.track(point)) {
      if (of_image[image].empty()) continue;
      for (int channel = 0; channel < 3; ++channel)
        sum[channel] += of_image[image][keypoint][channel];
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
  tbb::parallel_invoke([&] { colors = gather_colors(photos, camera_of_image, monitor); },
                       [&] {
                         const Monitor::Timer timer(monitor, Stage::kMapping);
                         models = run_mapper(report);
                       });
  const Monitor::Timer timer(monitor, Stage::kColors);
  for (Model& model : models) paint(model, photos.capture, colors);
  return models;
}

}  // namespace tiepoint
