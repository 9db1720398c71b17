// Guesses at cameras that are too far off for a model to start from.
#pragma once

#include "scene/capture.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Changes the guesses that the verified pairs belie, and measures those cameras' pairs anew: an
/// open model becomes a fisheye, and a stated focal length unknown.
void review_cameras(Capture& capture, const Stream& stream);

}  // namespace tiepoint
