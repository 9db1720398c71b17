// Photos that are stored as in a mirror. They match no others, and no pose turns one into a view.
#pragma once

#include <span>

#include "pipeline/photo_set.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// Where the EXIF orientation mirrors some photos and not the others, it may undo a mirroring or
/// make one, and matching a few tells which. If they are stored mirrored, this marks them, so that
/// they are flipped as they are decoded, and gives them cameras of their own.
void find_mirrored_photos(PhotoSet& photos, Monitor& monitor);

/// Makes the models true of the pixels as they are stored, by a negative focal length along x.
void describe_as_stored(std::span<Model> models, const PhotoSet& photos);

}  // namespace tiepoint
