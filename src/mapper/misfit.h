// Patterns in the residuals, which show what the cameras lack for much less than a trial costs.
// Each is a share of the squared residuals, and about zero for noise. The points and poses have
// absorbed most of what is wrong, so the true gain is some times larger.
#pragma once

#include <cstdint>
#include <vector>

#include "mapper/partial_model.h"

namespace tiepoint {

/// For each camera: the share that goes by the place in the image.
std::vector<double> lens_misfits(const PartialModel& model);

/// The share that a placed image would lose with a focal length of its own.
double zoom_misfit(const PartialModel& model, std::uint32_t image);

}  // namespace tiepoint
