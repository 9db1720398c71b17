// Thread groups on a GPU: part of a warp, a warp, or a block. CpuGroup states their contract.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/detail/kernel.h"

namespace tiepoint {

inline constexpr int kWarpSize = 32;

template <class Kernel>
class CudaGroup {
 public:
  static constexpr int kSize = Kernel::kGroupSize;
  static constexpr int kLanes = 1;
  static_assert(kSize % kWarpSize == 0 || kWarpSize % kSize == 0);

  __device__ explicit CudaGroup(SharedOf<Kernel>& shared) : shared_(shared) {}

  [[nodiscard]] __device__ int rank() const { return static_cast<int>(threadIdx.x % kSize); }
  __device__ SharedOf<Kernel>& shared() { return shared_; }

  __device__ void sync() const {
    if constexpr (kWarps > 1) {
      __syncthreads();
    } else {
      __syncwarp(mask());
    }
  }

  template <class Index, class Body>
  __device__ __forceinline__ void for_each(Index count, Body body) const {
    for (Index i = rank(); i < count; i += kSize) body(i);
  }

  template <class Body>
  __device__ __forceinline__ void for_each_pack(std::size_t begin, std::size_t end,
                                                Body body) const {
    for (std::size_t i = begin + rank(); i < end; i += kSize) body(Pack<1>{i});
  }

  template <Arithmetic T>
  [[nodiscard]] __device__ T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }
  template <Arithmetic T>
  [[nodiscard]] __device__ T min(T value) const {
    return reduce(value, [](T a, T b) { return tiepoint::min(a, b); });
  }
  template <Arithmetic T>
  [[nodiscard]] __device__ T max(T value) const {
    return reduce(value, [](T a, T b) { return tiepoint::max(a, b); });
  }

  template <Arithmetic T>
  [[nodiscard]] __device__ T broadcast(T value, int from) const {
    value = __shfl_sync(mask(), value, from % kWidth, kWidth);
    if constexpr (kWarps > 1) value = of_each_warp(value)[from / kWarpSize];
    return value;
  }

  __device__ std::uint32_t exclusive_sum(std::uint32_t value, std::uint32_t& total) const {
    std::uint32_t inclusive = value;
#pragma unroll
    for (int step = 1; step < kWidth; step *= 2) {
      const std::uint32_t below = __shfl_up_sync(mask(), inclusive, step, kWidth);
      if (rank() % kWidth >= step) inclusive += below;
    }
    total = __shfl_sync(mask(), inclusive, kWidth - 1, kWidth);
    if constexpr (kWarps > 1) {
      const std::uint32_t* totals = of_each_warp(total);
      total = 0;
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) {
        if (warp == rank() / kWarpSize) inclusive += total;
        total += totals[warp];
      }
    }
    return inclusive - value;
  }

 private:
  static constexpr int kWidth = kSize < kWarpSize ? kSize : kWarpSize;
  static constexpr int kWarps = kSize / kWidth;

  /// The threads of this warp that belong to the group.
  __device__ static unsigned mask() {
    return (~0U >> (kWarpSize - kWidth)) << (threadIdx.x % kWarpSize / kWidth * kWidth);
  }

  /// Publishes one value a warp to the whole block, until the next call.
  template <class T>
  __device__ static const T* of_each_warp(T value) {
    __shared__ T values[kWarps];
    __syncthreads();
    if (threadIdx.x % kWarpSize == 0) values[threadIdx.x / kWarpSize] = value;
    __syncthreads();
    return values;
  }

  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
#pragma unroll
    for (int step = kWidth / 2; step > 0; step /= 2) {
      value = combine(value, __shfl_xor_sync(mask(), value, step, kWidth));
    }
    if constexpr (kWarps > 1) {
      const T* values = of_each_warp(value);
      value = values[0];
#pragma unroll
      for (int warp = 1; warp < kWarps; ++warp) value = combine(value, values[warp]);
    }
    return value;
  }

  SharedOf<Kernel>& shared_;
};

}  // namespace tiepoint
