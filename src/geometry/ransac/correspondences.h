// Correspondences laid out for lanes and warps: one array for each of their six coordinates.
#pragma once

#include <cstddef>
#include <cstdint>

#include "geometry/solvers/sample.h"
#include "tiepoint/detail/pack.h"

namespace tiepoint {

/// A view. Its memory holds 6 × `stride` floats.
struct Correspondences {
  float* coordinates = nullptr;
  std::size_t stride = 0;
  std::uint32_t count = 0;

  [[nodiscard]] TIEPOINT_INLINE Correspondences slice(std::uint32_t first,
                                                      std::uint32_t size) const {
    return {coordinates + first, stride, size};
  }

  /// The correspondence whose coordinates `read` takes from their arrays.
  template <class Read>
  [[nodiscard]] TIEPOINT_INLINE auto assemble(Read read) const {
    const float* at = coordinates;
    return Correspondence<decltype(read(at))>{
        {read(at), read(at + stride), read(at + 2 * stride)},
        {read(at + 3 * stride), read(at + 4 * stride), read(at + 5 * stride)}};
  }

  TIEPOINT_INLINE Correspondence<float> operator[](std::size_t i) const {
    return assemble([i](const float* array) { return array[i]; });
  }

  template <int N>
  TIEPOINT_INLINE Correspondence<Wide<float, N>> operator[](Pack<N> pack) const {
    return assemble([pack](const float* array) { return pack.load(array); });
  }

  /// One correspondence a lane.
  template <int N>
  [[nodiscard]] TIEPOINT_INLINE auto gather(const Vector<std::uint32_t, N>& indices) const {
    return assemble([&](const float* array) {
      return Pack<N>{}.gather([&](std::size_t i) { return array[indices[static_cast<int>(i)]]; });
    });
  }

  TIEPOINT_INLINE void set(std::size_t i, const Correspondence<float>& value) const {
    TIEPOINT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      coordinates[axis * stride + i] = value.first[axis];
      coordinates[(axis + 3) * stride + i] = value.second[axis];
    }
  }
};

}  // namespace tiepoint
