#include "geometry/ransac/projection_estimators.h"
#include "geometry/ransac/ransac.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::HomographyEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::AbsolutePoseEstimator>);
