// The model of a camera whose model is open: the simplest that follows its distortion.
#pragma once

#include "scene/capture.h"

namespace tiepoint {

/// How far a perspective lens may draw in the image's corners, as a share of their radius. Beyond
/// that a polynomial in the tangent soon folds over, and one in the angle does not.
inline constexpr double kMostBarrel = 0.12;

/// For a SIMPLE_RADIAL camera with more barrel than that, the RADIAL_FISHEYE that is nearest to it.
/// Any other camera stays as it is.
Camera fisheye_if_bent(const Camera& camera);

/// For a RADIAL_FISHEYE camera, the SIMPLE_RADIAL or RADIAL one that gives the same rays, if there
/// is one: more programs read those. Any other camera stays as it is.
Camera perspective_if_alike(const Camera& camera);

/// The same rays in `model`, if that adds parameters to the camera's, as OPENCV does to RADIAL or
/// any model to its simplest_form(). If it has no more, or only one is a fisheye, nothing changes.
Camera promoted(const Camera& camera, CameraModel model);

/// For the same camera's photos when they are stored a quarter turn round. Which way is not known,
/// so only the focal length and two radial terms carry over.
Camera turned(const Camera& camera);

}  // namespace tiepoint
