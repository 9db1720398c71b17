// The colours of points, from the photos.
#pragma once

#include <vector>

#include "pipeline/monitor.h"
#include "pipeline/photo_set.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// By image of the capture, then by keypoint. It needs no poses, so it can run beside the mapper.
using KeypointColors = std::vector<std::vector<Color>>;

/// A photo that can no longer be read is named, and has none.
KeypointColors read_keypoint_colors(const PhotoSet& photos, Monitor& monitor);

/// Gives each point the mean colour of its keypoints.
void paint(Model& model, const Capture& capture, const KeypointColors& colors);

}  // namespace tiepoint
