// Launches kernels that start with follow_closely(): see chain.h.
#pragma once

#include <cstddef>

#include "compute/chain.h"
#include "compute/gpu.h"
#include "tiepoint/detail/cuda_launch.cuh"

namespace tiepoint {

template <auto Kernel, class... Arguments>
void launch_closely(unsigned blocks, unsigned threads, std::size_t shared_bytes,
                    const Stream& stream, const Arguments&... arguments) {
  const CudaScope scope(stream);
  // Code that was compiled for an older GPU does not wait, even on a newer one.
  static const bool waits = [] {
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, Kernel), "inspect a kernel");
    return attributes.ptxVersion >= 90;
  }();
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const bool is_early = waits && gpu_properties(stream.device()).compute_capability >= 90;
  const cudaLaunchConfig_t launch{blocks, threads, shared_bytes, scope, &early, is_early ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&launch, Kernel, arguments...), "launch a kernel");
}

/// Like for_each(), on a GPU.
template <class Kernel>
void for_each_closely(std::size_t count, const Kernel& kernel, const Stream& stream) {
  launch_closely<detail::run_kernel<Kernel>>(
      static_cast<unsigned>(divide_up(count, detail::kItemsPerBlock<Kernel>)),
      detail::kBlockSize<Kernel>, 0, stream, count, kernel);
}

}  // namespace tiepoint

/// In place of TIEPOINT_KERNEL.
#define TIEPOINT_CHAINED_KERNEL(...)                                               \
  template <>                                                                      \
  void tiepoint::detail::launch_cuda(std::size_t count, const __VA_ARGS__& kernel, \
                                     const ::tiepoint::Stream& stream) {           \
    for_each_closely(count, kernel, stream);                                       \
  }                                                                                \
  static_assert(true)
