// Integer atomics for kernels. There are none for floating point, whose sums depend on their order.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tiepoint/portability.h"

namespace tiepoint {
namespace detail {
/// CUDA spells its 64-bit atomics with `unsigned long long`, which is not std::uint64_t.
template <class T>
using CudaWord = std::conditional_t<std::is_same_v<T, std::uint64_t>, unsigned long long, T>;
}  // namespace detail

/// Returns the value before. Where that places an item in a list, the order of the list varies from
/// run to run: sort it before it can affect a result.
template <std::integral T>
TIEPOINT_INLINE T atomic_add(T& target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<detail::CudaWord<T>*>(&target), value);
#else
  return std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
#endif
}

/// Returns the value before.
template <std::integral T>
TIEPOINT_INLINE T atomic_min(T& target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  return atomicMin(reinterpret_cast<detail::CudaWord<T>*>(&target), value);
#else
  const std::atomic_ref word(target);
  T seen = word.load(std::memory_order_relaxed);
  while (value < seen && !word.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
  return seen;
#endif
}

}  // namespace tiepoint
