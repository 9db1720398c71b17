#include "io/model_check.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace tiepoint {
namespace {

template <class Numbers>
bool all_finite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](auto number) { return std::isfinite(number); });
}

void check_images(const Model& model, std::string_view context) {
  for (const PosedImage& image : model.images) {
    const auto& [rotation, translation] = image.cam_from_world;
    if (image.name.empty() || image.name.find('\0') != std::string::npos) {
      fail("{}: an image's name is empty or holds a NUL", context);
    }
    if (image.camera >= model.cameras.size()) {
      fail("{}: {} has camera {} of {}", context, image.name, image.camera, model.cameras.size());
    }
    const bool unit = abs(square(rotation.w) + squared_norm(rotation.v) - 1) < 1e-3;
    if (!unit || !all_finite(translation.entries)) {
      fail("{}: the pose of {} needs a unit quaternion and a finite translation", context,
           image.name);
    }
    int faults = 0;  // Counted, so that the loop is vectorised.
    for (const Vec2f& at : image.keypoints)
      faults += int{!std::isfinite(at[0])} + int{!std::isfinite(at[1])};
    if (faults > 0) {
      fail("{}: a keypoint of {} is not finite", context, image.name);
    }
  }
}

void check_points(const Model& model, std::string_view context) {
  const std::size_t count = model.points.size();
  if (model.colors.size() != count || model.errors.size() != count) {
    fail("{}: there are {} points, but {} colors and {} errors", context, count,
         model.colors.size(), model.errors.size());
  }
  const auto& starts = model.track_starts;
  if (starts.size() != count + 1 || starts.front() != 0 ||
      starts.back() != model.observations.size() || !std::ranges::is_sorted(starts)) {
    fail("{}: track_starts must rise from 0 to {} in {} entries", context,
         model.observations.size(), count + 1);
  }
  std::vector<std::vector<bool>> taken;
  taken.reserve(model.images.size());
  for (const PosedImage& image : model.images) taken.emplace_back(image.keypoints.size());
  for (std::size_t point = 0; point < count; ++point) {
    if (!all_finite(model.points[point].entries))
      fail("{}: point {} is not finite", context, point);
    for (const auto [image, keypoint] : model.track(point)) {
      const bool exists = image < taken.size() && keypoint < taken[image].size();
      if (!exists || taken[image][keypoint]) {
        fail("{}: point {} is seen at keypoint {} of image {}, which {}", context, point, keypoint,
             image, exists ? "is in a track already" : "does not exist");
      }
      taken[image][keypoint] = true;
    }
  }
}

}  // namespace

void check_camera(const Camera& camera, std::string_view context) {
  if (static_cast<int>(camera.model) >= kCameraModels) {
    fail("{}: the camera model {} is unknown", context, static_cast<int>(camera.model));
  }
  if (camera.width <= 0 || camera.height <= 0 || !all_finite(camera.parameters)) {
    fail("{}: a camera needs a positive size and finite parameters", context);
  }
}

void check_model(const Model& model, std::string_view context) {
  for (std::size_t i = 0; i < model.cameras.size(); ++i) {
    const Camera& camera = model.cameras[i];
    check_camera(camera, fmt::format("{}, camera {}", context, camera.id == kNoId ? i : camera.id));
  }
  check_images(model, context);
  check_points(model, context);
}

}  // namespace tiepoint
