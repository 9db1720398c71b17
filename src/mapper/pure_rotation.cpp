#include "mapper/pure_rotation.h"

#include <algorithm>
#include <vector>

#include "tiepoint/detail/cholesky.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr double kLeastZoom = 0.3;  // Of the guessed focal length.
constexpr double kZoomStep = 1.02;
constexpr int kZoomSteps = 82;  // Up to 1.5.
constexpr std::size_t kEnoughMatches = 64;
constexpr double kMedianPixels = 2;  // Leaves room for some distortion.

/// The median angle between the second rays and the first ones under the best rotation.
double median_miss(const std::array<std::vector<Vec3d>, 2>& rays, Rotation second_from_first) {
  std::vector<double> misses(rays[0].size());
  for (int iteration = 0; iteration < 8; ++iteration) {
    Mat3d normal{};
    Vec3d torque{};
    for (std::size_t i = 0; i < misses.size(); ++i) {
      const Vec3d turned = second_from_first * rays[0][i];
      misses[i] = norm(turned - rays[1][i]);
      const double weight = 1 / (misses[i] + 1e-3);  // Least absolute misses, for the outliers.
      normal += (Mat3d::identity() - turned * turned.transposed()) * weight;
      torque += cross(turned, rays[1][i]) * weight;
    }
    second_from_first =
        Rotation::exp(Cholesky<double, 3>(normal).solve(torque)) * second_from_first;
  }
  const auto middle = misses.begin() + std::ssize(misses) / 2;
  std::ranges::nth_element(misses, middle);
  return *middle;
}

}  // namespace

bool could_be_pure_rotation(const Capture& capture, const ImagePair& pair) {
  const auto camera_of = [&](int side) -> const CaptureCamera& {
    return capture.cameras[capture.images[pair.images[side]].camera];
  };
  if (camera_of(0).focal_is_known && camera_of(1).focal_is_known) return false;
  const std::size_t stride = pair.matches.size() / kEnoughMatches + 1;
  double zoom = kLeastZoom;
  for (int step = 0; step < kZoomSteps; ++step, zoom *= kZoomStep) {
    std::array<std::vector<Vec3d>, 2> rays;
    Camera camera;
    for (const int side : {0, 1}) {
      camera = zoomed(camera_of(side).guess, camera_of(side).focal_is_known ? 1 : zoom);
      const auto& keypoints = capture.images[pair.images[side]].keypoints;
      for (std::size_t i = 0; i < pair.matches.size(); i += stride) {
        rays[side].push_back(bearing(camera, keypoints[pair.matches[i][side]].cast<double>()));
      }
    }
    const double miss = median_miss(rays, pair.geometry.second_from_first.rotation);
    if (miss * camera.focal_length() < kMedianPixels * tolerance_scale(camera)) return true;
  }
  return false;
}

}  // namespace tiepoint
