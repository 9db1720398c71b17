#include "mapper/intrinsics.h"

#include <cmath>

namespace tiepoint {
namespace {

// Standard deviations of the priors.
constexpr double kKnownFocalSpread = 0.03;  // Of the focal length.
constexpr double kGuessedFocalSpread = 0.3;
constexpr double kDistortionSpread = 0.1;
constexpr double kCentreSpread = 0.01;  // Of the image's longer side.

double longer_side(const Camera& camera) { return max(camera.width, camera.height); }

}  // namespace

std::vector<CameraFreedom> lens_freedom(const PartialModel& model,
                                        std::span<const std::uint32_t> moving,
                                        std::span<const Camera> start) {
  std::vector<CameraFreedom> all(start.size());
  if (model.placed().size() < 3) return all;
  std::vector<int> fixed_users = model.camera_users();
  for (const std::uint32_t image : moving) {
    const std::uint32_t id = model.capture().images[image].camera;
    if (--fixed_users[id] > 0) continue;
    const Camera& camera = start[id];
    const int focals = focal_count(camera.model);
    const double focal_spread =
        camera.focal_length() *
        (model.capture().cameras[id].focal_is_known ? kKnownFocalSpread : kGuessedFocalSpread);
    all[id].prior = camera.parameters;
    for (int i = 0; i < parameter_count(camera.model); ++i) {
      if (i == focals || i == focals + 1) continue;
      all[id].is_free[i] = true;
      all[id].prior_weight[i] = 1 / (i < focals ? focal_spread : kDistortionSpread);
    }
  }
  return all;
}

void free_principal_point(const Camera& camera, CameraFreedom& freedom) {
  for (const int i : {focal_count(camera.model), focal_count(camera.model) + 1}) {
    freedom.is_free[i] = true;
    freedom.prior_weight[i] = 1 / (kCentreSpread * longer_side(camera));
  }
}

bool constrains_principal_point(
    const Camera& camera,
    const Matrix<double, kMaxCameraParameters, kMaxCameraParameters>& covariance) {
  const int x = focal_count(camera.model);
  const double variance = covariance(x, x) + covariance(x + 1, x + 1);
  // The covariance knows only of independent noise. What the lens model misses adds much more.
  constexpr double kMargin = 7;
  return variance > 0 && kMargin * sqrt(variance) < kCentreSpread * longer_side(camera);
}

bool is_plausible(const Camera& camera) {
  const double relative_focal = camera.focal_length() / longer_side(camera);
  if (relative_focal < 0.1 || relative_focal > 50) return false;
  const int first_term = focal_count(camera.model) + 2;
  if (first_term == parameter_count(camera.model)) return true;
  const double corner = std::hypot(camera.width, camera.height) / 2 / camera.focal_length();
  return abs(camera.parameters[first_term]) * min(1.0, square(corner)) < 1;
}

}  // namespace tiepoint
