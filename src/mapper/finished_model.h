// From the mapper's state to the model that users get.
#pragma once

#include "mapper/partial_model.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// The placed images in the capture's order, the cameras that they use, and the points, still grey.
/// The origin is the mean of the camera centres, and their root-mean-square distance from it is 4.
Model finished_model(const PartialModel& partial);

}  // namespace tiepoint
