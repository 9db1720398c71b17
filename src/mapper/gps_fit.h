// Where on Earth a model lies, from the GPS fixes of its photos.
#pragma once

#include <optional>
#include <vector>

#include "factors/bundle_adjustment.h"
#include "mapper/partial_model.h"
#include "tiepoint/model.h"
#include "tiepoint/similarity.h"

namespace tiepoint {

/// Of the Cauchy loss on a fix, in standard deviations.
inline constexpr double kFixLossScale = 3;

struct GpsFit {
  Georeference georeference;
  Similarity local_from_model;  ///< To metres east, north and up of the origin.
  /// The fixes that fit, in that frame. Their views are images of the capture, and their weights
  /// come from how well they fit, so fixes pull no harder than they have shown themselves to merit.
  std::vector<PositionPrior> priors;
  double largest_sigma = 0;  ///< Of a usual fix, in metres: along the ground, or in height.
};

/// Nearly half of the fixes may be wrong. What they leave open, such as the roll about a straight
/// street, comes from how the cameras were held. Gives nothing if they are too few or too rough to
/// tell the model's size and heading.
std::optional<GpsFit> fit_to_gps(const PartialModel& model);

}  // namespace tiepoint
