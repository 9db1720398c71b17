// Focal lengths for cameras whose photos do not state one.
#pragma once

#include <vector>

#include "scene/capture.h"

namespace tiepoint {

/// The capture's cameras, each unknown focal length replaced by the one that brings the pairs'
/// fundamental matrices closest to essential ones, whose two singular values are equal (Mendonça
/// and Cipolla, 1999). Where the motion says nothing about it, a guess stays about as it was.
std::vector<Camera> calibrate_from_pairs(const Capture& capture);

}  // namespace tiepoint
