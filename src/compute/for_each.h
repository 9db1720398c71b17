// Launching a kernel on either device, from plain C++.
#pragma once

#include <cstddef>
#include <type_traits>

#include "tiepoint/detail/cpu_launch.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Whether this build has CUDA code. A call of a function that only a .cu file defines stands under
/// `if constexpr (kHasCuda)`.
inline constexpr bool kHasCuda = TIEPOINT_CUDA != 0;

namespace detail {
/// Defined in cuda_launch.cuh, and instantiated by TIEPOINT_KERNEL in the module's .cu file.
template <class Kernel>
void launch_cuda(std::size_t count, const Kernel& kernel, const Stream& stream);
}  // namespace detail

/// Runs `kernel` (see kernel.h) for the items [0, count), in any order and at once.
template <class Kernel>
void for_each(std::size_t count, const Kernel& kernel, const Stream& stream) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  if (count == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return detail::launch_cuda(count, kernel, stream);
  }
  detail::launch_cpu(count, kernel);
}

}  // namespace tiepoint
