// Camera intrinsics. Pixel (0, 0) has its centre at (0.5, 0.5); x is right, y down, z forward.
#pragma once

#include <array>
#include <cstdint>

namespace tiepoint {

/// COLMAP's models, with its ids and its order of parameters.
enum class CameraModel : std::uint8_t {
  kSimplePinhole = 0,  ///< f, cx, cy
  kPinhole = 1,        ///< fx, fy, cx, cy
  kSimpleRadial = 2,   ///< f, cx, cy, k
  kRadial = 3,         ///< f, cx, cy, k1, k2
  kOpenCv = 4,         ///< fx, fy, cx, cy, k1, k2, p1, p2
};

inline constexpr int kMaxCameraParameters = 8;

/// How many focal lengths open the model's parameters. The principal point follows them, and the
/// rest is distortion.
constexpr int focal_count(CameraModel model) {
  return model == CameraModel::kPinhole || model == CameraModel::kOpenCv ? 2 : 1;
}

constexpr int parameter_count(CameraModel model) {
  return std::array{3, 4, 4, 5, 8}[static_cast<int>(model)];
}

struct Camera {
  CameraModel model = CameraModel::kSimpleRadial;
  int width = 0;
  int height = 0;
  std::array<double, kMaxCameraParameters> parameters{};

  /// In pixels; the mean, where there are two.
  [[nodiscard]] constexpr double focal_length() const {
    return (parameters[0] + parameters[focal_count(model) - 1]) / 2;
  }
};

}  // namespace tiepoint
