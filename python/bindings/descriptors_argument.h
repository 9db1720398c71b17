// Descriptors as Python passes them, and the options that go with them.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>

#include "call.h"
#include "tiepoint/match.h"

namespace tiepoint::python {

/// metric, four_bit and hashed. No metric is L2, which bare bytes do not accept.
using KindTuple = std::tuple<std::optional<std::string_view>, bool, bool>;
SetOptions to_set_options(const KindTuple& kind);

/// ratio, mutual, one_to_one, max_distance and approximate.
using FilterTuple = std::tuple<std::optional<float>, bool, bool, std::optional<float>, bool>;
MatchOptions to_match_options(const FilterTuple& filters);

/// Checks and packs an array of descriptors.
DescriptorView to_descriptors(Argument& argument, bool has_metric);

}  // namespace tiepoint::python
