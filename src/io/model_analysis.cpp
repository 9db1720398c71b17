#include "tiepoint/model_analysis.h"

#include "io/model_check.h"
#include "io/observation_error.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

ModelFigures analyze_model(const Model& model) {
  const auto mean = [](double sum, std::size_t count) {
    return count == 0 ? 0 : sum / static_cast<double>(count);
  };
  double errors = 0;
  std::size_t measured = 0;
  for (const float error : model.errors) {
    if (error < 0) continue;
    errors += error;
    ++measured;
  }
  const auto observations = static_cast<double>(model.observations.size());
  return {model.cameras.size(),
          model.images.size(),
          model.points.size(),
          model.observations.size(),
          mean(observations, model.points.size()),
          mean(observations, model.images.size()),
          mean(errors, measured)};
}

void measure_errors(Model& model) {
  model.errors.resize(model.points.size());
  check_model(model, "cannot measure the model");
  const auto measure = [&](std::size_t point) {
    const auto track = model.track(point);
    double sum = 0;
    for (const Observation& seen : track) sum += observation_error(model, point, seen);
    if (!track.empty()) model.errors[point] = static_cast<float>(sum / std::ssize(track));
  };
  parallel_for(model.points.size(), measure, 1024);
}

}  // namespace tiepoint
