// Telling one build of the library from another.
#pragma once

#include <string>

namespace tiepoint {

/// Bytes that change with any change to the code that is running, released or not.
std::string build_id();

}  // namespace tiepoint
