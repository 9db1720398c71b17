#include "mapper/lens_choice.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tiepoint/detail/cholesky.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

double corner_radius(const Camera& camera) { return std::hypot(camera.width, camera.height) / 2; }

struct Conversion {
  Camera camera;
  double miss = 0;  ///< The largest, in pixels.
};

/// The camera of a model with one focal length that is nearest, within `reach` pixels of the
/// principal point, with so many radial terms.
template <int Terms>
Conversion convert(const Camera& camera, CameraModel model, double reach) {
  constexpr int kSamples = 32;
  const Vec2d centre{camera.parameters[1], camera.parameters[2]};
  std::vector<Vec3d> rays;
  Matrix<double, Terms + 1, Terms + 1> normal{};
  Vector<double, Terms + 1> moment{};
  for (int i = 1; i <= kSamples; ++i) {
    const Vec3d ray = rays.emplace_back(bearing(camera, centre + Vec2d{reach * i / kSamples, 0}));
    const double flat = is_fisheye(model) ? atan2(ray[0], ray[2]) : ray[0] / ray[2];
    Vector<double, Terms + 1> powers{flat};
    for (int k = 1; k <= Terms; ++k) powers[k] = powers[k - 1] * square(flat);
    normal += powers * powers.transposed();
    moment += powers * (project(camera, ray) - centre)[0];
  }
  const auto terms = Cholesky<double, Terms + 1>(normal).solve(moment);
  Conversion found{
      {model, camera.width, camera.height, {terms[0], centre[0], centre[1]}, camera.id}};
  for (int k = 1; k <= Terms; ++k) found.camera.parameters[2 + k] = terms[k] / terms[0];
  for (const Vec3d& ray : rays) {
    const double miss = norm(project(found.camera, ray) - project(camera, ray));
    found.miss = ray[2] > 0 && std::isfinite(miss) ? max(found.miss, miss) : HUGE_VAL;
  }
  return found;
}

}  // namespace

Camera fisheye_if_bent(const Camera& camera) {
  if (camera.model != CameraModel::kSimpleRadial) return camera;
  const double barrel =
      -camera.parameters[3] * square(corner_radius(camera) / camera.parameters[0]);
  if (barrel <= kMostBarrel) return camera;
  // Only as far out as the polynomial can be believed.
  const double reach = corner_radius(camera) * sqrt(0.5 * kMostBarrel / barrel);
  return convert<1>(camera, CameraModel::kRadialFisheye, reach).camera;
}

Camera perspective_if_alike(const Camera& camera) {
  constexpr double kMostMiss = 0.5;  // Pixels.
  if (camera.model != CameraModel::kRadialFisheye) return camera;
  for (const auto& [other, miss] :
       {convert<1>(camera, CameraModel::kSimpleRadial, corner_radius(camera)),
        convert<2>(camera, CameraModel::kRadial, corner_radius(camera))}) {
    if (miss < kMostMiss * tolerance_scale(camera)) return other;
  }
  return camera;
}

Camera promoted(const Camera& camera, CameraModel model) {
  if (is_fisheye(camera.model) != is_fisheye(model) ||
      parameter_count(model) <= parameter_count(camera.model)) {
    return camera;
  }
  Camera richer = camera;
  richer.model = model;
  if (focal_count(model) > focal_count(camera.model)) {
    std::copy_n(camera.parameters.begin(), parameter_count(camera.model), &richer.parameters[1]);
  }
  return richer;
}

Camera turned(const Camera& camera) {
  Camera other = centred_camera(camera.model, camera.height, camera.width, camera.focal_length());
  const int first = focal_count(camera.model) + 2;
  std::copy_n(&camera.parameters[first], 2, &other.parameters[first]);
  return other;
}

}  // namespace tiepoint
