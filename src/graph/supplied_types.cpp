// The kernels of the variables that the library supplies, and of the prior on any vector.
#include "compute/for_each.h"
#include "graph/library_kernels.h"
#include "graph/untyped_kernels.h"
#include "tiepoint/graph/pose_factors.h"

namespace tiepoint::graph {
namespace {

template <class Work, class Launch>
Kernels<Work> on_both_devices(Launch launch) {
  Kernels<Work> kernels{launch, nullptr};
  if (kHasCuda) kernels.gpu = launch;
  return kernels;
}

}  // namespace

Kernels<detail::VariableWork> additive_kernels(int dimension) {
  return on_both_devices<detail::VariableWork>(
      [dimension](const detail::VariableWork& work, const Stream& stream) {
        for_each(work.count, AddSteps{work, static_cast<std::size_t>(dimension)}, stream);
      });
}

Kernels<detail::FactorWork> vector_prior_kernels(int dimension) {
  return on_both_devices<detail::FactorWork>([dimension](const detail::FactorWork& work,
                                                         const Stream& stream) {
    for_each(work.count, WeighFactors<VectorPriorSource>{work, dimension, dimension, {}}, stream);
  });
}

Kernels<detail::VariableWork> library_kernels(std::type_identity<Rotation3Variable> /*type*/) {
  return variable_kernels<Rotation3Variable>();
}

Kernels<detail::VariableWork> library_kernels(std::type_identity<Pose3Variable> /*type*/) {
  return variable_kernels<Pose3Variable>();
}

Kernels<detail::VariableWork> library_kernels(std::type_identity<Similarity3Variable> /*type*/) {
  return variable_kernels<Similarity3Variable>();
}

}  // namespace tiepoint::graph
