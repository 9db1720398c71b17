// All that is known of a set of photos before any is placed: the mapper's input.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "geometry/two_view.h"
#include "tiepoint/camera.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

struct CaptureCamera {
  Camera guess;
  bool focal_is_known = false;  ///< From the photos' metadata, to within some percent.
};

struct CaptureImage {
  std::string name;
  std::uint32_t camera = 0;
  std::vector<Vec2f> keypoints;
  std::vector<float> scales;  ///< Of the keypoints: their Gaussian σ in pixels.
};

/// A keypoint of a pair's first image, and one of its second.
using KeypointMatch = std::array<std::uint32_t, 2>;

struct ImagePair {
  std::array<std::uint32_t, 2> images{};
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

/// The camera with its focal length multiplied by `zoom`.
constexpr Camera zoomed(Camera camera, double zoom) {
  for (int i = 0; i < focal_count(camera.model); ++i) camera.parameters[i] *= zoom;
  return camera;
}

}  // namespace tiepoint
