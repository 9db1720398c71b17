#include "factors/relative_pose.h"
#include "graph/instantiate.cuh"

TIEPOINT_VARIABLE(tiepoint::PlanarPoseVariable);
TIEPOINT_FACTOR(tiepoint::PlanarRelativePose);

TIEPOINT_VARIABLE(tiepoint::SpatialPoseVariable);
TIEPOINT_FACTOR(tiepoint::SpatialRelativePose);
