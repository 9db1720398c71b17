// The arrays of one call from Python: in by DLPack without a copy, and out in the same framework.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "tiepoint/buffer.h"
#include "tiepoint/interrupt.h"

namespace tiepoint::python {

namespace nb = nanobind;

using Dtype = nb::dlpack::dtype;
inline constexpr Dtype kFloat16{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};

/// In a shape that is asked for: any length.
inline constexpr std::ptrdiff_t kAny = -1;

/// An array that the caller passed.
struct Argument {
  const char* name = "";
  nb::object framework;  ///< See _frameworks.py.
  nb::object source;
  nb::ndarray<nb::ro> array;

  [[nodiscard]] bool is_float() const;

  /// These throw an InputError that names the argument, what was expected and what it is.
  [[noreturn]] void refuse(std::string_view expected) const;
  void expect_shape(std::initializer_list<std::ptrdiff_t> shape) const;

  /// Makes it row-major without gaps, and of this dtype. Copies only if it is not.
  void pack(Dtype dtype);

  /// All of a packed array, as values of a type that is made of its elements.
  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {static_cast<const T*>(array.data()), array.nbytes() / sizeof(T)};
  }
};

/// Its first array decides the framework, the device and the stream. Before that, they are NumPy's.
class Call {
 public:
  /// Any dtype and strides. Throws if it is on another device than those before it.
  Argument take(const char* name, nb::handle object);

  /// Numbers of this shape, packed as `Scalar`. Floats are not taken for integers.
  template <class Scalar>
  Argument take(const char* name, nb::handle object, std::initializer_list<std::ptrdiff_t> shape) {
    return take_numbers(name, object, shape, nb::dtype<Scalar>());
  }

  /// The framework's current stream on the arrays' device.
  [[nodiscard]] const Stream& stream() const { return stream_; }

  /// Hands a buffer of stream() over to Python, as an array of `Scalar`.
  template <class Scalar, class T>
  nb::object give(Buffer<T> buffer, std::initializer_list<std::size_t> shape) const {
    // Frameworks ask which device even an empty array's pointer is on.
    if (buffer.data() == nullptr) buffer = Buffer<T>(1, stream_);
    void* data = buffer.data();
    return adopt(data, std::make_shared<Buffer<T>>(std::move(buffer)), shape, nb::dtype<Scalar>());
  }

  /// The same for a copy of values on the host.
  template <class Scalar, class Range>
  nb::object give_copy(const Range& values, std::initializer_list<std::size_t> shape) const {
    return give<Scalar>(to_device(values, stream_), shape);
  }

 private:
  Argument take_numbers(const char* name, nb::handle object,
                        std::initializer_list<std::ptrdiff_t> shape, Dtype dtype);
  nb::object adopt(void* data, std::shared_ptr<void> memory,
                   std::initializer_list<std::size_t> shape, Dtype dtype) const;

  const char* first_name_ = nullptr;
  nb::object framework_;
  nb::object stream_owner_;
  Stream stream_;
};

/// Runs Python's signal handlers, and throws what they raise. Takes the GIL.
void check_signals();

/// Like nb::gil_scoped_release, but safe on a daemon thread that outlives the interpreter.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Returns `work()`, during which other Python threads run and Ctrl-C is heard.
template <class Work>
auto without_gil(const Work& work) {
  using Clock = std::chrono::steady_clock;
  const InterruptCheck check([last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    check_signals();
    last = Clock::now();
  });
  const ReleasedGil released;
  return work();
}

}  // namespace tiepoint::python
