// NumPy arrays, in and out without a copy, for what never lies on a GPU.
#pragma once

#include <memory>
#include <ranges>
#include <utility>

#include "call.h"

namespace tiepoint::python {

/// `values` is a vector or a CPU's Buffer of things that are made of `Scalar`.
template <class Scalar, class Array>
nb::object to_numpy(Array values, std::initializer_list<std::size_t> shape) {
  auto owned = std::make_unique<Array>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* all) noexcept { delete static_cast<Array*>(all); });
  return nb::ndarray<nb::numpy, Scalar>(std::ranges::data(*owned.release()), shape, owner).cast();
}

/// The same, flat.
template <class Scalar, class Array>
nb::object to_numpy(Array values) {
  const std::size_t bytes = std::ranges::size(values) * sizeof(std::ranges::range_value_t<Array>);
  return to_numpy<Scalar>(std::move(values), {bytes / sizeof(Scalar)});
}

/// A packed NumPy array, which the Python wrapper has checked.
template <class T>
using In = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T, class Scalar>
std::span<const T> view(const In<Scalar>& array) {
  return {reinterpret_cast<const T*>(array.data()), array.nbytes() / sizeof(T)};
}

}  // namespace tiepoint::python
