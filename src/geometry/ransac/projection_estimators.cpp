#include "geometry/ransac/launch.h"

namespace tiepoint {

TIEPOINT_RANSAC(HomographyEstimator);
TIEPOINT_RANSAC(AbsolutePoseEstimator);

}  // namespace tiepoint
