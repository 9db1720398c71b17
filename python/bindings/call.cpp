#include "call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <string>
#include <thread>
#include <vector>

#include "tiepoint/error.h"

namespace tiepoint::python {
namespace {

using Code = nb::dlpack::dtype_code;

bool is_one_of(Dtype dtype, std::initializer_list<Code> codes) {
  return std::ranges::contains(codes, static_cast<Code>(dtype.code));
}

/// As NumPy and PyTorch both spell it.
std::string dtype_name(Dtype dtype) {
  switch (static_cast<Code>(dtype.code)) {
    case Code::Int:
      return fmt::format("int{}", dtype.bits);
    case Code::UInt:
      return fmt::format("uint{}", dtype.bits);
    case Code::Bfloat:
      return "bfloat16";
    case Code::Complex:
      return fmt::format("complex{}", dtype.bits);
    case Code::Bool:
      return "bool";
    default:
      return fmt::format("float{}", dtype.bits);
  }
}

std::string shape_name(std::span<const std::ptrdiff_t> shape) {
  std::vector<std::string> lengths;
  for (const auto length : shape) lengths.push_back(length == kAny ? "N" : std::to_string(length));
  return fmt::format("({}{})", fmt::join(lengths, ", "), shape.size() == 1 ? "," : "");
}

nb::object framework_of(nb::handle object) {
  // Never released: the interpreter may be gone when statics are destroyed.
  static nb::handle function;
  if (!function) {
    function = nb::getattr(nb::module_::import_("tiepoint._frameworks"), "framework_of").release();
  }
  return function(object.type());
}

void borrow(Argument& argument) {
  std::string cause;
  try {
    const nb::object lent = argument.framework.attr("lend")(argument.source);
    if (nb::try_cast(lent, argument.array, false)) return;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    cause = fmt::format(" ({})", nb::str(error.value()).c_str());
  }
  throw nb::type_error(
      fmt::format("{}: expected a NumPy, PyTorch or CuPy array of numbers, got {}{}", argument.name,
                  nb::inst_name(argument.source).c_str(), cause)
          .c_str());
}

Device device_of(const Argument& argument) {
  switch (argument.array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return Device::cuda(argument.array.device_id());
    default:
      throw InputError(
          fmt::format("{}: expected an array on the CPU or a CUDA GPU", argument.name));
  }
}

bool is_packed(const nb::ndarray<nb::ro>& array) {
  std::int64_t step = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != step) return false;
    step *= static_cast<std::int64_t>(array.shape(axis));
  }
  return true;
}

/// Before 3.14, Python ends a thread that asks for the GIL during its shutdown, by an unwinding
/// that aborts the process if it meets a destructor. Do as later versions do, and let the thread
/// sleep.
template <class TakeGil>
auto or_sleep_for_ever(const TakeGil& take_gil) noexcept {
  try {
    return take_gil();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

ReleasedGil::~ReleasedGil() {
  or_sleep_for_ever([this] { PyEval_RestoreThread(state_); });
}

bool Argument::is_float() const { return is_one_of(array.dtype(), {Code::Float, Code::Bfloat}); }

void Argument::refuse(std::string_view expected) const {
  const std::vector<std::ptrdiff_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  throw InputError(fmt::format("{}: expected {}, got {} of shape {}", name, expected,
                               dtype_name(array.dtype()), shape_name(shape)));
}

void Argument::expect_shape(std::initializer_list<std::ptrdiff_t> shape) const {
  const auto fits = [](auto wanted, auto length) { return wanted == kAny || wanted == length; };
  if (!std::ranges::equal(shape, std::span(array.shape_ptr(), array.ndim()), fits)) {
    refuse("shape " + shape_name(shape));
  }
}

void Argument::pack(Dtype dtype) {
  if (array.dtype() == dtype && is_packed(array)) return;
  source = framework.attr("pack")(source, dtype_name(dtype).c_str());
  borrow(*this);
}

Argument Call::take(const char* name, nb::handle object) {
  Argument argument{name, framework_of(object), nb::borrow(object), {}};
  borrow(argument);
  const Device device = device_of(argument);
  if (first_name_ == nullptr) {
    first_name_ = name;
    framework_ = argument.framework;
    if (device.is_cuda()) {
      const nb::object current = framework_.attr("current_stream")(device.index);
      stream_ = Stream::borrow(device, PyLong_AsVoidPtr(nb::object(current[0]).ptr()));
      stream_owner_ = current[1];
    }
  } else if (device != stream_.device()) {
    throw InputError(fmt::format("{}: expected an array on {}, where {} is, got one on {}", name,
                                 to_string(stream_.device()), first_name_, to_string(device)));
  } else if (device.is_cuda() && !argument.framework.is(framework_)) {
    throw InputError(
        fmt::format("{}: expected an array of the same framework as {}, since each "
                    "has its own current stream",
                    name, first_name_));
  }
  return argument;
}

Argument Call::take_numbers(const char* name, nb::handle object,
                            std::initializer_list<std::ptrdiff_t> shape, Dtype dtype) {
  Argument argument = take(name, object);
  argument.expect_shape(shape);
  const bool wants_floats = is_one_of(dtype, {Code::Float});
  const bool has_integers = is_one_of(argument.array.dtype(), {Code::Int, Code::UInt});
  if (!has_integers && !(wants_floats && argument.is_float())) {
    argument.refuse(wants_floats ? "real numbers" : "integers");
  }
  argument.pack(dtype);
  return argument;
}

nb::object Call::adopt(void* data, std::shared_ptr<void> memory,
                       std::initializer_list<std::size_t> shape, Dtype dtype) const {
  struct Owner {
    nb::object stream;  // Outlives the memory, which is returned on it.
    std::shared_ptr<void> memory;
  };
  const nb::capsule owner(new Owner{stream_owner_, std::move(memory)},
                          [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  if (stream_.is_cuda() && nb::hasattr(framework_, "wrap")) {
    nb::list lengths;
    std::size_t bytes = dtype.bits / 8;
    for (const std::size_t length : shape) {
      lengths.append(length);
      bytes *= length;
    }
    return framework_.attr("wrap")(reinterpret_cast<std::uintptr_t>(data), bytes, owner,
                                   stream_.device().index, lengths, dtype_name(dtype).c_str());
  }
  const int device = stream_.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value;
  const nb::ndarray<nb::array_api> array(data, shape, owner, {}, dtype, device,
                                         stream_.device().index);
  return (framework_ ? framework_ : framework_of(nb::none())).attr("adopt")(array);
}

void check_signals() {
  const PyGILState_STATE state = or_sleep_for_ever([] { return PyGILState_Ensure(); });
  const std::exception_ptr raised =
      PyErr_CheckSignals() != 0 ? std::make_exception_ptr(nb::python_error()) : nullptr;
  PyGILState_Release(state);
  if (raised) std::rethrow_exception(raised);
}

}  // namespace tiepoint::python
