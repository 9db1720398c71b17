// Problems in the format of "Bundle Adjustment in the Large" (Agarwal et al., 2010).
#pragma once

#include <vector>

#include "io/text_reader.h"
#include "tiepoint/camera.h"
#include "tiepoint/pose.h"

namespace tiepoint {

/// In Tiepoint's conventions: the file's cameras look along −z, with y up.
struct BalProblem {
  struct Sighting {
    std::uint32_t camera;
    std::uint32_t point;
    Vec2d pixel;
  };

  std::vector<Camera> cameras;  ///< RADIAL, with the principal point at zero, and no size.
  std::vector<Pose> cam_from_world;
  std::vector<Vec3d> points;
  std::vector<Sighting> sightings;
};

BalProblem read_bal(TextReader& text);

/// Each number has the digits that read back as the same double.
std::string format_bal(const BalProblem& problem);

}  // namespace tiepoint
