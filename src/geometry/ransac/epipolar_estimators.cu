#include "geometry/ransac/epipolar_estimators.h"
#include "geometry/ransac/ransac.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::FundamentalEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::EpipoleEstimator>);
TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::DistortionEstimator>);
