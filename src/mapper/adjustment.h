// Bundle adjustment of a model that is being built.
#pragma once

#include <cstdint>
#include <span>

#include "factors/bundle_adjustment.h"
#include "mapper/partial_model.h"

namespace tiepoint {

/// Moves the given images and points, and the cameras as far as `freedom` allows. The other images
/// that see the points hold them in place. Residuals, and so the options' loss, are in standard
/// deviations of the model's noise. `freedom` has an entry for each camera of the capture.
BundleSummary adjust(PartialModel& model, std::span<const std::uint32_t> images,
                     std::span<const PointId> points, std::span<const CameraFreedom> freedom,
                     const BundleOptions& options, const Stream& stream);

}  // namespace tiepoint
