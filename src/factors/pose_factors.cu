#include "tiepoint/graph.cuh"
#include "tiepoint/graph/pose_factors.h"

#define TIEPOINT_GROUP_KERNELS(V)                                      \
  TIEPOINT_FACTOR_KERNELS(tiepoint::graph::Prior<tiepoint::graph::V>); \
  TIEPOINT_FACTOR_KERNELS(tiepoint::graph::Relative<tiepoint::graph::V>)

TIEPOINT_GROUP_KERNELS(Rotation2Variable);
TIEPOINT_GROUP_KERNELS(Pose2Variable);
TIEPOINT_GROUP_KERNELS(Rotation3Variable);
TIEPOINT_GROUP_KERNELS(Pose3Variable);
TIEPOINT_GROUP_KERNELS(Similarity3Variable);
