#include "tiepoint/graph/pose_factors.h"

#include "graph/library_kernels.h"

namespace tiepoint::graph {

#define TIEPOINT_GROUP_KERNELS(...)                                                              \
  Kernels<detail::FactorWork> library_kernels(std::type_identity<Prior<__VA_ARGS__>> /*type*/) { \
    return factor_kernels<Prior<__VA_ARGS__>>();                                                 \
  }                                                                                              \
  Kernels<detail::FactorWork> library_kernels(                                                   \
      std::type_identity<Relative<__VA_ARGS__>> /*type*/) {                                      \
    return factor_kernels<Relative<__VA_ARGS__>>();                                              \
  }

TIEPOINT_GROUP_KERNELS(Rotation2Variable)
TIEPOINT_GROUP_KERNELS(Pose2Variable)
TIEPOINT_GROUP_KERNELS(Rotation3Variable)
TIEPOINT_GROUP_KERNELS(Pose3Variable)
TIEPOINT_GROUP_KERNELS(Similarity3Variable)

}  // namespace tiepoint::graph
