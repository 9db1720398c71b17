// The directions in which a sample of vectors varies most. Host code.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tiepoint::matching {

/// Dense matrices here have a multiple of this many rows and columns.
inline constexpr std::size_t kDenseBlock = 8;

/// `product` (rows × columns) = `left` (rows × inner) times `right` (inner × columns), row-major.
void multiply(const float* left, const float* right, std::size_t rows, std::size_t inner,
              std::size_t columns, float* product);

/// A `width` × `count` matrix whose columns are orthogonal, have length 1 or 0, and come near the
/// first principal axes of the centred rows of `sample`, in order.
std::vector<float> principal_axes(std::span<const float> sample, std::size_t width,
                                  std::size_t count);

}  // namespace tiepoint::matching
