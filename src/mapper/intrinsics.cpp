#include "mapper/intrinsics.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "mapper/lens_choice.h"

namespace tiepoint {
namespace {

// Standard deviations of the priors.
constexpr double kKnownFocalSpread = 0.03;  // Of the focal length.
constexpr double kGuessedFocalSpread = 0.3;
constexpr double kRadialSpread = 0.1;
constexpr double kTangentialSpread = 0.002;
constexpr double kCentreSpread = 0.01;  // Of the image's longer side.
constexpr double kTwinSpread = 0.001;   // From the same camera, turned.

/// In a model of two focal lengths, the first parameter after two radial terms.
constexpr int kFirstHigherTerm = 6;

double longer_side(const Camera& camera) { return max(camera.width, camera.height); }

/// Thin-prism terms count too.
bool is_tangential(CameraModel model, int parameter) {
  if (model == CameraModel::kOpenCvFisheye) return false;
  return parameter == 6 || parameter == 7 ||
         (model == CameraModel::kThinPrismFisheye && parameter >= 10);
}

bool have_like_focals(const Camera& a, const Camera& b, double share) {
  return abs(log(a.focal_length() / b.focal_length())) < share;
}

/// What was believed of a camera, in the model that it has since been given.
Camera in_model_of(const Camera& camera, Camera start) {
  if (is_fisheye(start.model) != is_fisheye(camera.model)) {
    return centred_camera(camera.model, camera.width, camera.height, camera.focal_length());
  }
  // Where the data say nothing of a second focal length, it is believed to equal the first.
  if (focal_count(camera.model) > focal_count(start.model)) {
    start.parameters[0] = camera.focal_length();
  }
  return promoted(start, camera.model);
}

}  // namespace

Camera simplest_form(const Camera& camera) {
  const auto& parameters = camera.parameters;
  const auto is_zero = [](double each) { return each == 0; };
  if (focal_count(camera.model) == 1 || camera.model == CameraModel::kFov ||
      parameters[0] != parameters[1] ||
      !std::all_of(parameters.begin() + kFirstHigherTerm, parameters.end(), is_zero)) {
    return camera;
  }
  Camera simple = camera;
  simple.model = is_fisheye(camera.model) ? CameraModel::kRadialFisheye : CameraModel::kRadial;
  if (camera.model == CameraModel::kPinhole) simple.model = CameraModel::kSimplePinhole;
  std::copy(parameters.begin() + 1, parameters.end(), simple.parameters.begin());
  return simple;
}

std::vector<CameraFreedom> lens_freedom(const PartialModel& model,
                                        std::span<const std::uint32_t> moving,
                                        std::span<const Camera> start) {
  std::vector<CameraFreedom> all(start.size());
  if (model.placed().size() < 3) return all;
  const std::vector<int> users = model.camera_users();
  std::vector<int> fixed_users = users;
  for (const std::uint32_t image : moving) {
    const std::uint32_t id = model.capture().images[image].camera;
    if (--fixed_users[id] > 0) continue;
    const CaptureCamera& given = model.capture().cameras[id];
    const Camera& camera = model.cameras[id];
    Camera belief = in_model_of(camera, start[id]);
    double focal_spread = kGuessedFocalSpread * max(belief.focal_length(), camera.focal_length());
    double radial_spread = kRadialSpread;
    // A stated focal length that the photos have pulled far away was wrong.
    if (given.focal_is_known && have_like_focals(camera, belief, 4 * kKnownFocalSpread)) {
      focal_spread = kKnownFocalSpread * belief.focal_length();
    }
    if (given.turned && users[*given.turned] > users[id]) {
      const Camera& twin = model.cameras[*given.turned];
      if (twin.model == camera.model && have_like_focals(camera, twin, kKnownFocalSpread)) {
        belief = turned(twin);
        focal_spread = kTwinSpread * belief.focal_length();
        radial_spread = kTwinSpread;
      }
    }
    const auto release = [&](int parameter, double spread) {
      all[id].is_free[parameter] = true;
      all[id].prior[parameter] = belief.parameters[parameter];
      all[id].prior_weight[parameter] = 1 / spread;
    };
    const int focals = focal_count(camera.model);
    for (int i = 0; i < focals && given.refine.focal_length; ++i) release(i, focal_spread);
    for (int i = focals + 2; i < parameter_count(camera.model) && given.refine.distortion; ++i) {
      release(i, is_tangential(camera.model, i) ? kTangentialSpread : radial_spread);
    }
  }
  return all;
}

void free_principal_point(const Camera& camera, const Camera& start, CameraFreedom& freedom) {
  const Camera belief = in_model_of(camera, start);
  for (const int i : {focal_count(camera.model), focal_count(camera.model) + 1}) {
    freedom.is_free[i] = true;
    freedom.prior[i] = belief.parameters[i];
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
  const double term = abs(camera.parameters[first_term]);
  if (camera.model == CameraModel::kFov) return term < std::numbers::pi;
  if (camera.model == CameraModel::kFullOpenCv) return true;  // Its terms may cancel each other.
  const double corner = std::hypot(camera.width, camera.height) / 2 / camera.focal_length();
  return term * min(1.0, square(corner)) < 1;
}

}  // namespace tiepoint
