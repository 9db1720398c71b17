// Bundle adjustment of a whole model, whatever its cameras.
#pragma once

#include "factors/bundle_adjustment.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// Moves the poses, points, focal lengths and distortion, and measures the points' errors again.
/// Each camera keeps its model. Throws if some have one focal length and others two.
BundleSummary adjust_model(Model& model, bool frees_principal_point, const BundleOptions& options,
                           const Stream& stream);

}  // namespace tiepoint
