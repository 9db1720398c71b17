// Resampling photos.
#pragma once

#include "tiepoint/camera.h"
#include "tiepoint/photo.h"
#include "tiepoint/rotation.h"

namespace tiepoint {

/// What the PINHOLE camera `to` sees of a photo in three channels that `from` took, where the two
/// share their centre and differ by a turn about their axis.
Photo warp_photo(const Photo& photo, const Camera& from, const Camera& to,
                 const Rotation& to_from_from);

/// Of a grey photo.
Photo in_three_channels(const Photo& grey);

/// The means of blocks of `factor` × `factor` pixels, in three channels. The last rows and columns
/// are left out if they fill no block.
Photo shrink_photo(const Photo& photo, int factor);

}  // namespace tiepoint
