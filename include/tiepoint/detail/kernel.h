// What a kernel is: a named, trivially copyable functor, whose TIEPOINT_HD call operator takes one
// of three forms.
//
//   item    void operator()(std::size_t item) const
//   pack    template <int N> void operator()(Pack<N> items) const
//           It declares `static constexpr int kLanes`, the CPU's N: 8 for float, 4 for double.
//   group   template <class Group> void operator()(Group& group, std::size_t item) const
//           It declares `static constexpr int kGroupSize`, the GPU threads that share an item: a
//           power of two up to 32, or a multiple of 32 up to 1024. It may declare kLanes, for
//           Group::for_each_pack, and a trivial `struct Shared`, for Group::shared. See CpuGroup.
//
// A kernel that declares kLanes is compiled once for each instruction set of the CPU. An item
// kernel may declare it as 1 for that alone. `static constexpr std::size_t kGrain` is the fewest
// items that are worth a CPU thread.
#pragma once

#include <cstddef>
#include <type_traits>

#include "tiepoint/detail/pack.h"

namespace tiepoint {

template <class K>
concept GroupKernel = requires { K::kGroupSize; };

template <class K>
concept VectorisedKernel = requires { K::kLanes; };

template <class K>
concept PackKernel = VectorisedKernel<K> && !GroupKernel<K> && (K::kLanes > 1);

template <class K>
constexpr int lane_count() {
  if constexpr (VectorisedKernel<K>) {
    return K::kLanes;
  } else {
    return 1;
  }
}

namespace detail {
template <class K>
struct SharedTypeOf {
  struct Type {};
};
template <class K>
  requires requires { typename K::Shared; }
struct SharedTypeOf<K> {
  using Type = typename K::Shared;
};
}  // namespace detail

/// The memory that the threads of one of K's groups share.
template <class K>
using SharedOf = typename detail::SharedTypeOf<K>::Type;

}  // namespace tiepoint
