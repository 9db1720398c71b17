#include "geometry/ransac/launch.h"

namespace tiepoint {

TIEPOINT_RANSAC(FundamentalEstimator);
TIEPOINT_RANSAC(DistortionEstimator);
TIEPOINT_RANSAC(EpipoleEstimator);

}  // namespace tiepoint
