// The colours of points, from the photos.
#pragma once

#include <functional>
#include <vector>

#include "mapper/mapper.h"
#include "pipeline/monitor.h"
#include "pipeline/photo_set.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// Runs the mapper, and gives each point of its models the mean colour of its keypoints. Photos
/// whose colours the set lacks are read meanwhile. One that cannot be read is named, and has none;
/// without a folder, none is read.
std::vector<Model> map_and_paint(
    const PhotoSet& photos, Monitor& monitor,
    const std::function<std::vector<Model>(const MapperProgress&)>& run_mapper);

}  // namespace tiepoint
