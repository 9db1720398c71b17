#include "geometry/ransac/ransac.h"
#include "geometry/ransac/relative_pose_estimator.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::Ransac<tiepoint::RelativePoseEstimator>);
