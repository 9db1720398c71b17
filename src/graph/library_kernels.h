// Compiling a type's kernels into the library. A .cu file names the type with a macro from here.
#pragma once

#include "tiepoint/detail/graph_types.h"

#define TIEPOINT_LIBRARY_VARIABLE(...)                                  \
  template void ::tiepoint::graph::detail::retract_on_gpu<__VA_ARGS__>( \
      const ::tiepoint::graph::detail::VariableWork&, const ::tiepoint::Stream&)

#define TIEPOINT_LIBRARY_FACTOR(...)                                     \
  template void ::tiepoint::graph::detail::evaluate_on_gpu<__VA_ARGS__>( \
      const ::tiepoint::graph::detail::FactorWork&, const ::tiepoint::Stream&)

namespace tiepoint::graph {

template <class V>
Kernels<detail::VariableWork> variable_kernels() {
  Kernels<detail::VariableWork> kernels{detail::retract_on_cpu<V>, nullptr};
  if constexpr (TIEPOINT_CUDA != 0) kernels.gpu = detail::retract_on_gpu<V>;
  return kernels;
}

template <class F>
Kernels<detail::FactorWork> factor_kernels() {
  Kernels<detail::FactorWork> kernels{detail::evaluate_on_cpu<F>, nullptr};
  if constexpr (TIEPOINT_CUDA != 0) kernels.gpu = detail::evaluate_on_gpu<F>;
  return kernels;
}

}  // namespace tiepoint::graph
