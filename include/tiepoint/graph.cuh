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

// nvcc compiles a kernel for the device only if its launch is instantiated explicitly.
#define TIEPOINT_VARIABLE_KERNELS(...)                                  \
  template void ::tiepoint::graph::detail::retract_on_gpu<__VA_ARGS__>( \
      const ::tiepoint::graph::detail::VariableWork&, const ::tiepoint::Stream&)
#define TIEPOINT_FACTOR_KERNELS(...)                                     \
  template void ::tiepoint::graph::detail::evaluate_on_gpu<__VA_ARGS__>( \
      const ::tiepoint::graph::detail::FactorWork&, const ::tiepoint::Stream&)

#define TIEPOINT_GPU_VARIABLE(...)        \
  TIEPOINT_VARIABLE_KERNELS(__VA_ARGS__); \
  template struct ::tiepoint::graph::detail::GpuVariable<__VA_ARGS__>
#define TIEPOINT_GPU_FACTOR(...)        \
  TIEPOINT_FACTOR_KERNELS(__VA_ARGS__); \
  template struct ::tiepoint::graph::detail::GpuFactor<__VA_ARGS__>
