#include "tiepoint/lens.h"

#include <fmt/ranges.h>

#include <string>

#include "core/fail.h"

namespace tiepoint {
namespace {

[[noreturn]] void refuse_model(std::string_view name) {
  fail("camera model {} is not supported; the models are {}", name,
       fmt::join(kCameraModelNames, ", "));
}

}  // namespace

Vec2d project(const Camera& camera, const Vec3d& point) {
  return visit_lens(camera.model,
                    [&](auto lens) { return lens.project(lens.parameters_of(camera), point); });
}

Vec3d bearing(const Camera& camera, const Vec2d& pixel) {
  return visit_lens(camera.model,
                    [&](auto lens) { return lens.bearing(lens.parameters_of(camera), pixel); });
}

CameraModel parse_camera_model(std::string_view name) {
  std::string upper(name);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c -= 'a' - 'A';  // std::toupper leaves a Turkish i as it is.
  }
  if (const auto model = find_camera_model(upper)) return *model;
  refuse_model(name);
}

CameraModel camera_model_of_id(std::int64_t id) {
  if (id >= 0 && id < kCameraModels) return static_cast<CameraModel>(id);
  constexpr std::array kLater{"RAD_TAN_THIN_PRISM_FISHEYE",
                              "SIMPLE_DIVISION",
                              "DIVISION",
                              "SIMPLE_FISHEYE",
                              "FISHEYE",
                              "EUCM",
                              "EQUIRECTANGULAR"};
  const bool is_named = id >= 0 && id < kCameraModels + std::ssize(kLater);
  refuse_model(is_named ? kLater[id - kCameraModels] : std::to_string(id));
}

}  // namespace tiepoint
