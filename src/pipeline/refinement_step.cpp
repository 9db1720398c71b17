// Bundle adjustment that gives a lens no more parameters than it needs.
#include <utility>

#include "mapper/intrinsics.h"
#include "mapper/lens_choice.h"
#include "tiepoint/steps.h"

namespace tiepoint {

OptimizeSummary refine_model(Model& model, const AdjustOptions& options) {
  Model simple = model;
  bool is_simpler = false;
  for (Camera& camera : simple.cameras) {
    if (options.refine_principal_point && options.refine_distortion &&
        options.refine_focal_length && camera.model == CameraModel::kOpenCv) {
      // These may only have stood in for a principal point that was held.
      camera.parameters[0] = camera.parameters[1] = camera.focal_length();
      camera.parameters[6] = camera.parameters[7] = 0;
    }
    const Camera given = std::exchange(camera, simplest_form(camera));
    is_simpler = is_simpler || camera.model != given.model;
  }
  if (!is_simpler) return adjust_model(model, options);
  OptimizeSummary summary = adjust_model(simple, options);
  for (std::size_t i = 0; i < model.cameras.size(); ++i) {
    simple.cameras[i] = promoted(simple.cameras[i], model.cameras[i].model);
  }

  Model full = simple;
  const OptimizeSummary trial = adjust_model(full, options);
  summary.iterations += trial.iterations;
  summary.solve_seconds += trial.solve_seconds;
  if (trial.final_cost > (1 - kLeastGainOfRicherLens) * summary.final_cost) {
    model = std::move(simple);
    return summary;
  }
  model = std::move(full);
  summary.final_cost = trial.final_cost;
  summary.converged = trial.converged;
  return summary;
}

}  // namespace tiepoint
