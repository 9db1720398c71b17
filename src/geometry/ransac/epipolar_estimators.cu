#include "compute/cuda_launch.cuh"
#include "geometry/ransac/epipolar_estimators.h"
#include "geometry/ransac/ransac.h"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::FundamentalEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::EpipoleEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::DistortionEstimator>);
