// Choosing among a model's points.
#pragma once

#include <cstddef>
#include <span>

#include "tiepoint/model.h"

namespace tiepoint {

/// Keeps the points of these indices, in this order, with their ids, colours, errors and tracks.
void select_points(Model& model, std::span<const std::size_t> indices);

}  // namespace tiepoint
