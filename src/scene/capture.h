// All that is known of a set of photos before any is placed: the mapper's input.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "geometry/two_view.h"
#include "tiepoint/camera.h"
#include "tiepoint/matrix.h"
#include "tiepoint/refinement.h"

namespace tiepoint {

struct CaptureCamera {
  Camera guess;
  bool focal_is_known = false;  ///< From the photos' metadata, to within some percent.
  Refinement refine{};
  bool model_is_open = false;  ///< The guess is SIMPLE_RADIAL only until the photos show better.
  bool may_zoom = false;       ///< Nothing says that its photos have one focal length.
  /// What seems the same camera, with its pixels stored a quarter turn round.
  std::optional<std::uint32_t> turned{};
};

/// Over the longer side: a 43 mm lens on film, midway between a wide and a portrait lens.
inline constexpr double kUsualFocal = 1.2;

/// Roughly where a photo was taken.
struct Location {
  Vec3d position{};
  bool is_geodetic = true;  ///< Degrees north and east, and metres of height; or else Cartesian.
  bool has_height = true;
  double accuracy = 0;  ///< Metres, as the receiver states it; or 0.
};

struct CaptureImage {
  std::string name;
  std::uint32_t camera = 0;
  std::vector<Vec2f> keypoints;
  std::vector<float> scales;  ///< Of the keypoints: their Gaussian σ in pixels, or 0.
  std::uint32_t id = kNoId;   ///< In a database.
  std::optional<Location> location;
  Vec2f up{0, -1};  ///< In the stored image, towards the top of the photo as it is shown.
};

/// Two images of a capture, by index.
using ImageIds = std::array<std::uint32_t, 2>;

/// The order of pairs: by the second image, and then by the first. More images only append to it.
constexpr bool comes_before(const ImageIds& a, const ImageIds& b) {
  return a[1] != b[1] ? a[1] < b[1] : a[0] < b[0];
}

/// A keypoint of a pair's first image, and one of its second.
using KeypointMatch = std::array<std::uint32_t, 2>;

struct ImagePair {
  ImageIds images{};
  std::vector<KeypointMatch> matches;
  TwoViewGeometry geometry{};  ///< Once verified; between the bearings of the guessed cameras.

  /// Whether one homography explains most matches, as for a plane or a camera that only turned.
  [[nodiscard]] bool is_planar() const {
    return geometry.homography_inlier_count > 0.8 * geometry.inlier_count;
  }
};

struct Capture {
  std::vector<CaptureCamera> cameras;
  std::vector<CaptureImage> images;
  std::vector<ImagePair> pairs;  ///< The verified ones, with their inliers alone.

  [[nodiscard]] const CaptureCamera& camera_of(std::uint32_t image) const {
    return cameras[images[image].camera];
  }
};

/// What a tolerance of one pixel becomes in this camera. Past some seven megapixels, more pixels do
/// not make a lens fit its model more closely.
constexpr double tolerance_scale(const Camera& camera) {
  return max(1.0, max(camera.width, camera.height) / 3200.0);
}

/// Whether, without distortion, a ray's angle is its pixel's radius over the focal length.
constexpr bool is_equidistant(CameraModel model) {
  return is_fisheye(model) && model != CameraModel::kFov;
}

/// The camera with its focal length multiplied by `zoom`.
constexpr Camera zoomed(Camera camera, double zoom) {
  for (int i = 0; i < focal_count(camera.model); ++i) camera.parameters[i] *= zoom;
  return camera;
}

}  // namespace tiepoint
