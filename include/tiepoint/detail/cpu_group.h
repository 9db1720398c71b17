// A thread group on the CPU: one thread, with SIMD lanes. Its comments are the contract of the
// GPU's groups too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/detail/kernel.h"

namespace tiepoint {

/// Every thread of a group must reach each of its collective calls: sync, sum, min, max, broadcast
/// and exclusive_sum. They do not order accesses to memory, except for sync.
template <class Kernel>
class CpuGroup {
 public:
  static constexpr int kSize = 1;                      ///< Threads.
  static constexpr int kLanes = lane_count<Kernel>();  ///< Items in a pack.

  /// This thread's place in [0, kSize).
  [[nodiscard]] int rank() const { return 0; }

  /// Scratch that all the group's threads see. It starts with arbitrary content.
  SharedOf<Kernel>& shared() { return shared_; }

  /// Waits for the group's other threads, and makes their writes visible.
  void sync() const {}

  /// Shares out the calls `body(i)` for i in [0, count).
  template <class Index, class Body>
  TIEPOINT_INLINE void for_each(Index count, Body body) const {
    for (Index i = 0; i < count; ++i) body(i);
  }

  /// Shares out the calls `body(Pack<kLanes>)` that cover [begin, end).
  template <class Body>
  TIEPOINT_INLINE void for_each_pack(std::size_t begin, std::size_t end, Body body) const {
    for (; begin + kLanes <= end; begin += kLanes) body(Pack<kLanes>{begin, kLanes});
    if (begin < end) body(Pack<kLanes>{begin, static_cast<int>(end - begin)});
  }

  /// Gives every thread the sum over all threads and lanes, added in a fixed order.
  template <class T>
  [[nodiscard]] TIEPOINT_INLINE auto sum(const T& value) const {
    return lane_sum(value);
  }
  template <Arithmetic T>
  [[nodiscard]] T min(T value) const {
    return value;
  }
  template <Arithmetic T>
  [[nodiscard]] T max(T value) const {
    return value;
  }

  /// Gives every thread the value of the thread of rank `from`.
  template <Arithmetic T>
  [[nodiscard]] T broadcast(T value, int /*from*/) const {
    return value;
  }

  /// The sum of `value` over the threads of lower rank; `total` gets the sum over all.
  std::uint32_t exclusive_sum(std::uint32_t value, std::uint32_t& total) const {
    total = value;
    return 0;
  }

 private:
  SharedOf<Kernel> shared_;
};

}  // namespace tiepoint
