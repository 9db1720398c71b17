#include "io/model_check.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/limits.h"
#include "io/image_name.h"

namespace tiepoint {
namespace {

template <class Numbers>
bool all_finite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](auto number) { return std::isfinite(number); });
}

}  // namespace

std::optional<std::string> fault_of_camera(const Camera& camera) {
  if (static_cast<int>(camera.model) >= kCameraModels) {
    return fmt::format("the camera model {} is unknown", static_cast<int>(camera.model));
  }
  if (camera.width <= 0 || camera.height <= 0 || !all_finite(camera.parameters)) {
    return "a camera needs a positive size and finite parameters";
  }
  if (const int side = max(camera.width, camera.height); side > kMaxImageSide) {
    return fmt::format("a side of {} pixels is over the limit of {}", side, kMaxImageSide);
  }
  return std::nullopt;
}

void check_camera(const Camera& camera, std::string_view context) {
  if (const auto fault = fault_of_camera(camera)) fail("{}: {}", context, *fault);
}

std::optional<std::string> fault_of_image(const PosedImage& image) {
  if (auto fault = fault_of_name(image.name)) return fault;
  const auto& [rotation, translation] = image.cam_from_world;
  const bool unit = abs(square(rotation.w) + squared_norm(rotation.v) - 1) < 1e-3;
  if (!unit || !all_finite(translation.entries)) {
    return fmt::format("the pose of {} needs a unit quaternion and a finite translation",
                       image.name);
  }
  if (image.keypoints.size() > kMaxFeatures) {
    return fmt::format("the keypoints of {} are over the limit of {}", image.name, kMaxFeatures);
  }
  int faults = 0;  // Counted, so that the loop is vectorised.
  for (const Vec2f& at : image.keypoints)
    faults += int{!std::isfinite(at[0])} + int{!std::isfinite(at[1])};
  if (faults > 0) return fmt::format("a keypoint of {} is not finite", image.name);
  return std::nullopt;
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
  const auto id_of = [&](std::size_t point) {
    return model.point_ids.size() == count ? model.point_ids[point] : point;
  };
  for (std::size_t point = 0; point < count; ++point) {
    if (!all_finite(model.points[point].entries))
      fail("{}: point {} is not finite", context, id_of(point));
    for (const auto [image, keypoint] : model.track(point)) {
      const bool exists = image < taken.size() && keypoint < taken[image].size();
      if (!exists || taken[image][keypoint]) {
        fail("{}: point {} is seen at keypoint {} of image {}, which {}", context, id_of(point),
             keypoint, image < taken.size() ? model.images[image].name : std::to_string(image),
             exists ? "is in a track already" : "does not exist");
      }
      taken[image][keypoint] = true;
    }
  }
}

void check_model(const Model& model, std::string_view context) {
  if (max(model.cameras.size(), model.images.size()) > kMaxImages) {
    fail("{}: it is over the limit of {} images or cameras", context, kMaxImages);
  }
  for (std::size_t i = 0; i < model.cameras.size(); ++i) {
    const Camera& camera = model.cameras[i];
    if (const auto fault = fault_of_camera(camera)) {
      fail("{}, camera {}: {}", context, camera.id == kNoId ? i : camera.id, *fault);
    }
  }
  for (const PosedImage& image : model.images) {
    if (const auto fault = fault_of_image(image)) fail("{}: {}", context, *fault);
    if (image.camera >= model.cameras.size()) {
      fail("{}: {} has camera {} of {}", context, image.name, image.camera, model.cameras.size());
    }
  }
  check_points(model, context);
}

}  // namespace tiepoint
