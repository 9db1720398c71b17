// Runs a kernel on the CPU's threads, in the best instruction set that the machine has.
#pragma once

#include <cstddef>

#include "tiepoint/detail/cpu_group.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {

/// Whether vectorised code takes its AVX2 path. The environment variable TIEPOINT_SIMD=baseline
/// turns that off, here and in Highway, so that one machine can test both.
TIEPOINT_API bool use_avx2();

namespace detail {

/// `begin` and `end` count packs for a pack kernel, and items otherwise. It must not be
/// always_inline: GCC then stops flattening here, and leaves large kernels in baseline code.
template <class Kernel>
void run_range(const Kernel& shared_kernel, std::size_t begin, std::size_t end, std::size_t count) {
  const Kernel kernel = shared_kernel;  // A copy cannot alias what the kernel writes.
  if constexpr (GroupKernel<Kernel>) {
    CpuGroup<Kernel> group;
    for (std::size_t i = begin; i < end; ++i) kernel(group, i);
  } else if constexpr (PackKernel<Kernel>) {
    constexpr std::size_t kLanes = Kernel::kLanes;
    for (std::size_t first = begin * kLanes; first < end * kLanes; first += kLanes) {
      kernel(Pack<kLanes>{first, static_cast<int>(min(kLanes, count - first))});
    }
  } else {
    for (std::size_t i = begin; i < end; ++i) kernel(i);
  }
}

#ifdef __x86_64__
// Only what is inlined here is compiled for AVX2, so no AVX2 copy of a shared inline function can
// reach a machine without it through the linker.
template <class Kernel>
[[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] void run_range_avx2(const Kernel& kernel,
                                                                              std::size_t begin,
                                                                              std::size_t end,
                                                                              std::size_t count) {
  run_range(kernel, begin, end, count);
}
#endif

template <class Kernel>
constexpr std::size_t grain() {
  if constexpr (requires { Kernel::kGrain; }) {
    return Kernel::kGrain;
  } else {
    return GroupKernel<Kernel> ? 1 : 1024;
  }
}

template <class Kernel>
void launch_cpu(std::size_t count, const Kernel& kernel) {
  constexpr std::size_t kStep = PackKernel<Kernel> ? lane_count<Kernel>() : 1;
  parallel_ranges(divide_up(count, kStep), divide_up(grain<Kernel>(), kStep),
                  [&kernel, count](std::size_t begin, std::size_t end) {
#ifdef __x86_64__
                    if constexpr (VectorisedKernel<Kernel>) {
                      if (use_avx2()) return run_range_avx2(kernel, begin, end, count);
                    }
#endif
                    run_range(kernel, begin, end, count);
                  });
}

}  // namespace detail
}  // namespace tiepoint
