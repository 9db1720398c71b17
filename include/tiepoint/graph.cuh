// Puts your own types of factor and variable on the GPU. One .cu file of the program or shared
// library that uses them includes this, and names each once, outside any function:
//
//   TIEPOINT_GPU_FACTOR(MyFactor);
//   TIEPOINT_GPU_VARIABLE(MyVariable);   // Only if it has a retract().
#pragma once

#include "tiepoint/detail/cuda_launch.cuh"
#include "tiepoint/detail/graph_types.h"

namespace tiepoint::graph::detail {

template <class V>
void retract_on_gpu(const VariableWork& work, const Stream& stream) {
  tiepoint::detail::launch_cuda(work.count, Retract<V>{work}, stream);
}

template <class F>
void evaluate_on_gpu(const FactorWork& work, const Stream& stream) {
  if (work.rows != nullptr) {
    tiepoint::detail::launch_cuda(work.count, EvaluateFactors<F, true, 1, 1>{work}, stream);
  } else {
    tiepoint::detail::launch_cuda(work.count, EvaluateFactors<F, false, 1, 1>{work}, stream);
  }
}

template <class V>
struct GpuVariable {
  inline static const bool is_named = (gpu_kernel<V, VariableWork> = retract_on_gpu<V>) != nullptr;
};

template <class F>
struct GpuFactor {
  inline static const bool is_named = (gpu_kernel<F, FactorWork> = evaluate_on_gpu<F>) != nullptr;
};

}  // namespace tiepoint::graph::detail

#define TIEPOINT_GPU_VARIABLE(...) \
  template struct ::tiepoint::graph::detail::GpuVariable<__VA_ARGS__>
#define TIEPOINT_GPU_FACTOR(...) template struct ::tiepoint::graph::detail::GpuFactor<__VA_ARGS__>
