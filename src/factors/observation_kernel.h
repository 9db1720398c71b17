// Turns a bundle's observations into the arrays of a batch of reprojection factors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "factors/bundle_adjustment.h"

namespace tiepoint {

struct UnpackObservations {
  const BundleObservation* observations;
  const std::uint32_t* camera_of_view;
  std::uint32_t* views;
  std::uint32_t* cameras;
  std::uint32_t* points;
  Vec3f* data;

  TIEPOINT_HD void operator()(std::size_t i) const {
    const BundleObservation seen = observations[i];
    views[i] = seen.view;
    cameras[i] = camera_of_view[seen.view];
    points[i] = seen.point;
    data[i] = {seen.pixel[0], seen.pixel[1], seen.weight};
  }
};

}  // namespace tiepoint
