// Puts kernels on the GPU. A module's .cu file includes this and names each of its kernels:
//
//   TIEPOINT_KERNEL(ScoreHypotheses<Essential>);
#pragma once

#include <cstddef>

#include "tiepoint/detail/cuda_call.cuh"
#include "tiepoint/detail/cuda_group.cuh"
#include "tiepoint/detail/integer.h"

namespace tiepoint::detail {

template <class Kernel>
constexpr int threads_per_item() {
  if constexpr (GroupKernel<Kernel>) {
    return Kernel::kGroupSize;
  } else {
    return 1;
  }
}

template <class Kernel>
inline constexpr int kBlockSize = threads_per_item<Kernel>() > kWarpSize
                                      ? threads_per_item<Kernel>()
                                      : 128;

template <class Kernel>
inline constexpr int kItemsPerBlock = kBlockSize<Kernel> / threads_per_item<Kernel>();

template <class Kernel>
__global__ void __launch_bounds__(kBlockSize<Kernel>)
    run_kernel(std::size_t count, const __grid_constant__ Kernel kernel) {
  const unsigned slot = threadIdx.x / threads_per_item<Kernel>();
  const std::size_t item = std::size_t{blockIdx.x} * kItemsPerBlock<Kernel> + slot;
  if (item >= count) return;
  if constexpr (GroupKernel<Kernel>) {
    // Raw bytes, as shared memory cannot hold a type with default member values.
    using Shared = SharedOf<Kernel>;
    __shared__ __align__(16) unsigned char shared[kItemsPerBlock<Kernel> * sizeof(Shared)];
    CudaGroup<Kernel> group(reinterpret_cast<Shared*>(shared)[slot]);
    kernel(group, item);
  } else if constexpr (PackKernel<Kernel>) {
    kernel(Pack<1>{item});
  } else {
    kernel(item);
  }
}

template <class Kernel>
void launch_cuda(std::size_t count, const Kernel& kernel, const Stream& stream) {
  const CudaScope scope(stream);
  const auto blocks = static_cast<unsigned>(divide_up(count, kItemsPerBlock<Kernel>));
  run_kernel<<<blocks, kBlockSize<Kernel>, 0, scope>>>(count, kernel);
  check_cuda(cudaGetLastError(), "launch a kernel");
}

}  // namespace tiepoint::detail

#define TIEPOINT_KERNEL(...)                                                                  \
  template void ::tiepoint::detail::launch_cuda<__VA_ARGS__>(std::size_t, const __VA_ARGS__&, \
                                                             const ::tiepoint::Stream&)
