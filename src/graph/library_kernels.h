// Compiling a type's kernels into the library. A .cu file names the type with
// TIEPOINT_VARIABLE_KERNELS or TIEPOINT_FACTOR_KERNELS. All of its functions must be
// TIEPOINT_INLINE.
#pragma once

#include "tiepoint/detail/graph_types.h"

namespace tiepoint::graph {

template <class V>
Kernels<detail::VariableWork> variable_kernels() {
  Kernels<detail::VariableWork> kernels{detail::retract_on_cpu<V>, nullptr};
  if constexpr (TIEPOINT_CUDA != 0) kernels.gpu = detail::retract_on_gpu<V>;
  return kernels;
}

template <class F>
Kernels<detail::FactorWork> factor_kernels() {
  Kernels<detail::FactorWork> kernels{detail::evaluate_on_cpu<F, true>, nullptr};
  if constexpr (TIEPOINT_CUDA != 0) kernels.gpu = detail::evaluate_on_gpu<F>;
  return kernels;
}

}  // namespace tiepoint::graph
