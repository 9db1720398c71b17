// The items that one thread works on at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tiepoint/detail/lanes.h"

namespace tiepoint {

/// Up to N consecutive items, one a SIMD lane. N is 1 on a GPU, where all values are plain scalars.
/// The last pack of a range may be short: its spare lanes repeat its last item, so they compute
/// harmless values, which store() and keep() leave out.
template <int N>
struct Pack {
  template <class T>
  using Of = Wide<T, N>;

  std::size_t first = 0;
  int count = N;

  /// The lanes `value_of(item)`.
  template <class Function>
  [[nodiscard]] TIEPOINT_INLINE auto gather(Function value_of) const {
    if constexpr (N == 1) {
      return value_of(first);
    } else {
      using T = std::remove_cvref_t<decltype(value_of(first))>;
      return Lanes<T, N>::generate([&](int i) { return value_of(first + min(i, count - 1)); });
    }
  }

  /// The lanes `array[item]`.
  template <class T>
  [[nodiscard]] TIEPOINT_INLINE Of<T> load(const T* array) const {
    if constexpr (N > 1) {
      if (count == N) [[likely]] {
        return Lanes<T, N>::load(array + first);
      }
    }
    return gather([array](std::size_t item) { return array[item]; });
  }

  template <class T>
  TIEPOINT_INLINE void store(T* array, const std::type_identity_t<Of<T>>& values) const {
    if constexpr (N > 1) {
      if (count == N) [[likely]] {
        values.store(array + first);
        return;
      }
    }
    for (int i = 0; i < size(); ++i) array[first + i] = lane(values, i);
  }

  /// `values`, with zero in the spare lanes: what to add to a sum.
  template <class Values>
  [[nodiscard]] TIEPOINT_INLINE Values keep(const Values& values) const {
    if constexpr (N == 1) {
      return values;
    } else {
      return select(Values::generate([](int i) { return i; }) < Values(count), values, Values(0));
    }
  }

  [[nodiscard]] TIEPOINT_INLINE int size() const { return N == 1 ? 1 : count; }
};

}  // namespace tiepoint
