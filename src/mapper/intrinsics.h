// Which camera parameters an adjustment may move, and what they are believed to be beforehand.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "factors/bundle_adjustment.h"
#include "mapper/partial_model.h"

namespace tiepoint {

/// The same camera with one focal length and two radial terms at most, if it has no more than that
/// yet. Models grow with these: a few photos, or any that turn about one axis alone, cannot tell
/// two focal lengths from a stretched scene, or tangential distortion from a turn.
Camera simplest_form(const Camera& camera);

/// The parameters that a simplest form lacks trade off against the poses, so they are worth having
/// only where they save this share of the cost. Smaller gains come with worse poses.
inline constexpr double kLeastGainOfRicherLens = 0.05;

/// Frees focal length and distortion as far as the capture allows, under weak priors with `start`
/// as the belief, in the cameras that only the `moving` images use. Two views cannot tell them from
/// the scene's shape, so all are fixed until there is a third. A camera that agrees with its
/// turned twin, of which there are more photos, is held close to that.
std::vector<CameraFreedom> lens_freedom(const PartialModel& model,
                                        std::span<const std::uint32_t> moving,
                                        std::span<const Camera> start);

/// Frees the principal point too, with `start`'s as the belief.
void free_principal_point(const Camera& camera, const Camera& start, CameraFreedom& freedom);

/// Whether the data hold the principal point so firmly that its estimate beats the image's centre.
/// `covariance` is of the camera's parameters, for residuals of unit variance.
bool constrains_principal_point(
    const Camera& camera,
    const Matrix<double, kMaxCameraParameters, kMaxCameraParameters>& covariance);

/// Whether a real lens could have these parameters.
bool is_plausible(const Camera& camera);

}  // namespace tiepoint
