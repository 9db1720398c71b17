// Swapping left and right, in pixels and in the cameras that describe them.
#pragma once

#include <vector>

#include "tiepoint/model.h"
#include "tiepoint/photo.h"

namespace tiepoint {

/// Of an EXIF orientation.
constexpr bool is_mirroring(int orientation) {
  return orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7;
}

/// Whether it has a focal length along x of its own, which is negative.
bool is_mirrored(const Camera& camera);

void flip(Photo& photo);

/// Makes the chosen cameras, and the keypoints of their images, those of the flipped photos. A
/// camera with one focal length becomes the plainest that has two.
void flip_cameras(Model& model, const std::vector<bool>& is_chosen);

}  // namespace tiepoint
