// report.html: the page in page/, followed by the data that it shows.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "scene/capture.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// They keep the file to a size that browsers open in a few seconds.
struct ReportLimits {
  std::size_t points = 2'000'000;  ///< Of all models together; past it, an even sample is shown.
  std::size_t pairs = 1'000'000;   ///< Past it, those with the most matches are shown.
};

/// Writes all but the summary, which has to wait until the run's times are known. The models'
/// images are the capture's, by name.
void start_report(const std::filesystem::path& path, std::span<const Model> models,
                  const Capture& capture, const ReportLimits& limits = {});

/// Appends the text of summary.json.
void finish_report(const std::filesystem::path& path, std::string_view summary);

}  // namespace tiepoint
