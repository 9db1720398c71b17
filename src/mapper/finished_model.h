// From the mapper's state to the model that users get.
#pragma once

#include "mapper/partial_model.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// The placed images in the capture's order, the cameras that they use, and the points, still grey.
/// Cameras and images have the capture's ids, and cameras its models unless those are open.
Model finished_model(const PartialModel& partial);

}  // namespace tiepoint
