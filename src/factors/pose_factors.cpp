#include "tiepoint/graph/pose_factors.h"

#include "graph/library_kernels.h"

namespace tiepoint::graph {

#define TIEPOINT_GROUP_KERNELS(V)                                                         \
  Kernels<detail::FactorWork> library_kernels(std::type_identity<Prior<V>> /*type*/) {    \
    return factor_kernels<Prior<V>>();                                                    \
  }                                                                                       \
  Kernels<detail::FactorWork> library_kernels(std::type_identity<Relative<V>> /*type*/) { \
    return factor_kernels<Relative<V>>();                                                 \
  }

TIEPOINT_GROUP_KERNELS(Rotation2Variable)
TIEPOINT_GROUP_KERNELS(Pose2Variable)
TIEPOINT_GROUP_KERNELS(Rotation3Variable)
TIEPOINT_GROUP_KERNELS(Pose3Variable)
TIEPOINT_GROUP_KERNELS(Similarity3Variable)

}  // namespace tiepoint::graph
