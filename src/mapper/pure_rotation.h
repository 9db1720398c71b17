// Telling a camera that only turned from one that moved, when its focal length is not known.
#pragma once

#include "scene/capture.h"

namespace tiepoint {

/// With a wrong focal length, a turn looks like a move in front of a plane, with parallax. This
/// tries a verified, posed pair as a turn at the focal lengths of all but telephoto lenses. For
/// those, the two cases differ by less than lens distortion does. False if both focal lengths are
/// known, as the parallax then tells.
bool could_be_pure_rotation(const Capture& capture, const ImagePair& pair);

}  // namespace tiepoint
