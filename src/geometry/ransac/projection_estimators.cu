#include "compute/cuda_launch.cuh"
#include "geometry/ransac/projection_estimators.h"
#include "geometry/ransac/ransac.h"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::HomographyEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::AbsolutePoseEstimator>);
