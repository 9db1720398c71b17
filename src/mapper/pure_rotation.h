// Telling a camera that only turned from one that moved in front of a plane.
#pragma once

#include <optional>
#include <span>

#include "scene/capture.h"

namespace tiepoint {

/// The longer the lens, the more a turn looks like a shift along a wall: they differ only by a
/// slight keystone. If these planar pairs of one camera together show that, this is the factor on
/// its guessed focal length at which they are turns.
std::optional<double> zoom_of_turns(const Capture& capture,
                                    std::span<const ImagePair* const> pairs);

/// Whether a turn explains a planar pair, at `cameras`' focal lengths or, where those are not
/// known, at that of any but a telephoto lens. Distortion and a zoom are allowed for, as either
/// would pass for parallax.
bool could_be_pure_rotation(const Capture& capture, std::span<const Camera> cameras,
                            const ImagePair& pair);

}  // namespace tiepoint
