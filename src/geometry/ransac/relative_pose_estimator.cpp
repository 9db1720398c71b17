#include "geometry/ransac/launch.h"

namespace tiepoint {

TIEPOINT_RANSAC(RelativePoseEstimator);

}  // namespace tiepoint
