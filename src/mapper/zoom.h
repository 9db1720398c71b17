// Photos that share a camera only because nothing said that their focal lengths differ.
#pragma once

#include <span>
#include <vector>

#include "mapper/partial_model.h"

namespace tiepoint {

/// Whether such a photo fits the model badly in the way that a zoom would cause, or is left out
/// though another focal length would place it.
bool shows_zoom(const PartialModel& model, const Stream& stream);

/// Gives each such photo a camera of its own.
void separate_zooms(Capture& capture);

/// Gives those whose focal lengths agree one camera, and each of the others its own, which starts
/// from that length. `focals` has one for each image, or 0. Returns the share of the images that
/// are outside their camera's largest group.
double group_zooms(Capture& capture, std::span<const double> focals);

}  // namespace tiepoint
