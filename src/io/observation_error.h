// The reprojection error of one observation.
#pragma once

#include <cstddef>

#include "tiepoint/lens.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// In pixels. `seen` is of the point's track.
inline double observation_error(const Model& model, std::size_t point, const Observation& seen) {
  const PosedImage& image = model.images[seen.image];
  return norm(project(model.cameras[image.camera], image.cam_from_world * model.points[point]) -
              image.keypoints[seen.keypoint].cast<double>());
}

}  // namespace tiepoint
