#include "compute/cuda_launch.cuh"
#include "geometry/ransac/ransac.h"
#include "geometry/ransac/relative_pose_estimator.h"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::RelativePoseEstimator>);
