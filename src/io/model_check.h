// What makes a Model whole.
#pragma once

#include <string_view>

#include "tiepoint/model.h"

namespace tiepoint {

/// Throws an InputError, opening with `context`, unless its model, size and numbers are usable.
void check_camera(const Camera& camera, std::string_view context);

/// Throws an InputError, opening with `context`, unless the arrays agree in length, all indices are
/// in range, all numbers are usable, and no keypoint belongs to two points.
void check_model(const Model& model, std::string_view context);

}  // namespace tiepoint
