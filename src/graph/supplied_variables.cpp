// The kernels of the variables that the library supplies.
#include "compute/for_each.h"
#include "graph/library_kernels.h"
#include "graph/untyped_kernels.h"

namespace tiepoint::graph {

Kernels<detail::VariableWork> additive_kernels(int dimension) {
  const auto launch = [dimension](const detail::VariableWork& work, const Stream& stream) {
    for_each(work.count, AddSteps{work, static_cast<std::size_t>(dimension)}, stream);
  };
  return {launch, launch};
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
