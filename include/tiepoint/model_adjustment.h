// Bundle adjustment of a whole model.
#pragma once

#include <string>

#include "tiepoint/model.h"
#include "tiepoint/optimize.h"

namespace tiepoint {

/// The defaults of what is refined are those of COLMAP's bundle_adjuster.
struct AdjustOptions {
  std::string device = "auto";  ///< As for choose_device(); "auto" leaves small models on the CPU.
  int threads = 0;              ///< At most so many CPU threads work; 0 is one for each core.
  int max_iterations = 100;     ///< With 0, nothing moves.
  double loss_scale = 0;        ///< Of a Cauchy loss, in pixels. 0 is least squares.

  bool refine_focal_length = true;
  bool refine_principal_point = false;
  bool refine_distortion = true;  ///< COLMAP's extra parameters.
  bool refine_poses = true;
  bool refine_points = true;
};

/// Moves whatever the options free, and measures the points' errors again. Ids, tracks and each
/// camera's model stay. If it throws, the model is as it was.
TIEPOINT_API OptimizeSummary adjust_model(Model& model, const AdjustOptions& options = {});

}  // namespace tiepoint
