// What commands print when their work is done.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "tiepoint/optimize.h"
#include "tiepoint/reconstruct.h"

namespace tiepoint::cli {

/// Names the photos that are in no model, up to `most_named` for each advice. Then gives each
/// model's folder and size, and says if the result is partial.
void print_models(std::span<const Model> models, std::span<const LeftOut> left_out,
                  const std::function<std::filesystem::path(std::size_t)>& folder_of,
                  std::size_t most_named = SIZE_MAX);

/// The result goes to standard output; the device and any warnings to standard error.
void report(const OptimizeSummary& summary, bool as_json);

}  // namespace tiepoint::cli
