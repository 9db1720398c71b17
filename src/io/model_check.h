// What makes a Model whole.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/model.h"

namespace tiepoint {

// What keeps one from being used, if anything does.
std::optional<std::string> fault_of_camera(const Camera& camera);
std::optional<std::string> fault_of_image(const PosedImage& image);

/// Throws the fault as an InputError that opens with `context`.
void check_camera(const Camera& camera, std::string_view context);

/// The part of check_model() that is about points and their tracks.
void check_points(const Model& model, std::string_view context);

/// Throws an InputError, opening with `context`, unless the arrays agree in length, all indices are
/// in range, all numbers are usable, and no keypoint belongs to two points.
void check_model(const Model& model, std::string_view context);

}  // namespace tiepoint
