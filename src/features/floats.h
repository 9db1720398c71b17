// Loads, stores and quick maths for the floats of the feature kernels, one or N at a time.
#pragma once

#include <cmath>
#include <type_traits>

#include "image/resample.h"
#include "tiepoint/detail/lanes.h"

namespace tiepoint {

/// The N values from `first` on.
template <int N, class T>
TIEPOINT_INLINE Wide<float, N> load_floats(const T* first) {
  if constexpr (std::is_same_v<T, FineGrey>) {
    return to_float(*first);
  } else if constexpr (N == 1) {
    return *first;
  } else {
    return Lanes<float, N>::load(first);
  }
}

template <class Values>
TIEPOINT_INLINE void store_floats(const Values& values, float* first) {
  if constexpr (Arithmetic<Values>) {
    *first = values;
  } else {
    values.store(first);
  }
}

// On a GPU each of these takes one or two instructions. They are not for NaNs, and may be wrong in
// the last two bits.
#ifdef __CUDA_ARCH__
TIEPOINT_INLINE float higher(float a, float b) { return fmaxf(a, b); }
TIEPOINT_INLINE float lower(float a, float b) { return fminf(a, b); }
TIEPOINT_INLINE float quick_divide(float a, float b) { return __fdividef(a, b); }
TIEPOINT_INLINE float quick_root(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
template <class Values>
TIEPOINT_INLINE Values higher(const Values& a, const Values& b) {
  return max(a, b);
}
template <class Values>
TIEPOINT_INLINE Values lower(const Values& a, const Values& b) {
  return min(a, b);
}
TIEPOINT_INLINE float quick_divide(float a, float b) { return a / b; }
TIEPOINT_INLINE float quick_root(float x) { return std::sqrt(x); }
#endif

}  // namespace tiepoint
