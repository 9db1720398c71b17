// What the host says about boxes that cannot be used. `name` is the argument's.
#pragma once

#include <cstddef>
#include <string_view>

#include "tiepoint/boxes.h"

namespace tiepoint::boxes {

/// Throws unless the values are a whole number of boxes, and not too many.
std::size_t count_boxes(std::string_view name, const Reals& boxes, BoxFormat format);

/// Fetches a row, and throws if it is no valid box. `place` is what the message calls the row.
void check_box(std::string_view name, std::string_view place, const Reals& boxes, BoxFormat format,
               std::size_t row, const Stream& stream);

}  // namespace tiepoint::boxes
