// How well keypoints are located, as the model's own residuals show it.
#pragma once

#include "mapper/partial_model.h"

namespace tiepoint {

/// From an adjusted model. Outliers do not disturb it while they are a minority. Where there are
/// too few long tracks to tell, it is the noise that the model has.
KeypointNoise measure_noise(const PartialModel& model);

}  // namespace tiepoint
