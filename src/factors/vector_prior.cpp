#include "factors/vector_prior.h"

#include "compute/for_each.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint::graph {

Kernels<detail::FactorWork> vector_prior_kernels(int dimension) {
  const auto launch = [dimension](const detail::FactorWork& work, const Stream& stream) {
    for_each(work.count, WeighFactors<VectorPriorSource>{work, dimension, dimension, {}}, stream);
  };
  return {launch, launch};
}

}  // namespace tiepoint::graph
