// Figures that describe a model.
#pragma once

#include <cstddef>

#include "tiepoint/model.h"

namespace tiepoint {

/// What COLMAP's model_analyzer prints. Each camera is a rig, and each image a registered frame.
struct ModelFigures {
  std::size_t cameras = 0;
  std::size_t images = 0;
  std::size_t points = 0;
  std::size_t observations = 0;
  double mean_track_length = 0;
  double mean_observations_per_image = 0;
  /// Pixels: the mean of Model::errors, in which each point counts once. COLMAP's -1 for "not
  /// measured" is left out.
  double mean_point_error = 0;
};

TIEPOINT_API ModelFigures analyze_model(const Model& model);

/// Sets Model::errors from the cameras, poses, points and keypoints. Throws an InputError if the
/// model is inconsistent.
TIEPOINT_API void measure_errors(Model& model);

}  // namespace tiepoint
