// Camera intrinsics. Pixel (0, 0) has its centre at (0.5, 0.5); x is right, y down, z forward.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tiepoint {

/// COLMAP's models, with its ids and its order of parameters.
enum class CameraModel : std::uint8_t {
  kSimplePinhole = 0,        ///< f, cx, cy
  kPinhole = 1,              ///< fx, fy, cx, cy
  kSimpleRadial = 2,         ///< f, cx, cy, k
  kRadial = 3,               ///< f, cx, cy, k1, k2
  kOpenCv = 4,               ///< fx, fy, cx, cy, k1, k2, p1, p2
  kOpenCvFisheye = 5,        ///< fx, fy, cx, cy, k1, k2, k3, k4
  kFullOpenCv = 6,           ///< fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6
  kFov = 7,                  ///< fx, fy, cx, cy, omega
  kSimpleRadialFisheye = 8,  ///< f, cx, cy, k
  kRadialFisheye = 9,        ///< f, cx, cy, k1, k2
  kThinPrismFisheye = 10,    ///< fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, sx1, sy1
};

inline constexpr int kCameraModels = 11;
inline constexpr int kMaxCameraParameters = 12;

/// COLMAP's names, by id.
inline constexpr std::array<std::string_view, kCameraModels> kCameraModelNames{
    "SIMPLE_PINHOLE",
    "PINHOLE",
    "SIMPLE_RADIAL",
    "RADIAL",
    "OPENCV",
    "OPENCV_FISHEYE",
    "FULL_OPENCV",
    "FOV",
    "SIMPLE_RADIAL_FISHEYE",
    "RADIAL_FISHEYE",
    "THIN_PRISM_FISHEYE"};

constexpr std::string_view name_of(CameraModel model) {
  return kCameraModelNames.at(static_cast<int>(model));
}

/// The model of exactly this name. parse_camera_model() in lens.h says what is wrong with others.
constexpr std::optional<CameraModel> find_camera_model(std::string_view name) {
  for (int id = 0; id < kCameraModels; ++id) {
    if (kCameraModelNames[id] == name) return static_cast<CameraModel>(id);
  }
  return std::nullopt;
}

/// How many focal lengths open the model's parameters. The principal point follows them, and the
/// rest is distortion.
constexpr int focal_count(CameraModel model) {
  return std::array{1, 2, 1, 1, 2, 2, 2, 2, 1, 1, 2}[static_cast<int>(model)];
}

constexpr int parameter_count(CameraModel model) {
  return std::array{3, 4, 4, 5, 8, 8, 12, 5, 4, 5, 12}[static_cast<int>(model)];
}

/// Whether a pixel's distance from the centre goes by its ray's angle, not by the tangent, so that
/// the lens can see 90° from its axis and beyond. FOV is one of these.
constexpr bool is_fisheye(CameraModel model) {
  return model == CameraModel::kOpenCvFisheye || model >= CameraModel::kFov;
}

/// The id of a camera or an image that has none yet.
inline constexpr std::uint32_t kNoId = ~std::uint32_t{0};

struct Camera {
  CameraModel model = CameraModel::kSimpleRadial;
  int width = 0;
  int height = 0;
  std::array<double, kMaxCameraParameters> parameters{};
  std::uint32_t id = kNoId;  ///< In COLMAP's models and databases.

  /// In pixels; the mean, where there are two.
  [[nodiscard]] constexpr double focal_length() const {
    return (parameters[0] + parameters[focal_count(model) - 1]) / 2;
  }
};

/// A first guess: the principal point is the image's centre, and there is no distortion. FOV gets a
/// little, as no optimiser could move its parameter from zero.
constexpr Camera centred_camera(CameraModel model, int width, int height, double focal_length) {
  Camera camera{model, width, height, {focal_length, focal_length}};
  camera.parameters[focal_count(model)] = width / 2.0;
  camera.parameters[focal_count(model) + 1] = height / 2.0;
  if (model == CameraModel::kFov) camera.parameters[4] = 0.01;
  return camera;
}

}  // namespace tiepoint
