// What `tiepoint optimize` prints.
#pragma once

#include "tiepoint/optimize.h"

namespace tiepoint::cli {

/// The result goes to standard output; the device and any warnings to standard error.
void report(const OptimizeSummary& summary, bool as_json);

}  // namespace tiepoint::cli
