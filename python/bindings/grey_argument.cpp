#include "grey_argument.h"

#include <algorithm>
#include <limits>
#include <string>

#include "tiepoint/error.h"

namespace tiepoint::python {
namespace {

PixelArray::Sample sample_of(Argument& argument) {
  using Sample = PixelArray::Sample;
  const Dtype dtype = argument.array.dtype();
  if (dtype == nb::dtype<std::uint8_t>()) return Sample::kUint8;
  if (dtype == nb::dtype<std::uint16_t>()) return Sample::kUint16;
  if (dtype == nb::dtype<double>()) return Sample::kFloat64;
  if (!argument.is_float()) argument.refuse("uint8, uint16, or floats from 0 to 1");
  if (dtype != nb::dtype<float>()) argument.pack(nb::dtype<float>());
  return Sample::kFloat32;
}

}  // namespace

GreyArgument::GreyArgument(Call& call, const char* name, nb::handle object)
    : argument_(call.take(name, object)) {
  pixels_.sample = sample_of(argument_);
  const auto& array = argument_.array;
  const auto holds_channels = [&](int axis) {
    return array.ndim() == 3 &&
           (array.shape(axis) == 1 || array.shape(axis) == 3 || array.shape(axis) == 4);
  };
  int rows = 0;
  if (holds_channels(2) || holds_channels(0)) {
    const int channels = holds_channels(2) ? 2 : 0;
    rows = channels == 0 ? 1 : 0;
    pixels_.channels = static_cast<int>(array.shape(channels));
    pixels_.channel_stride = array.stride(channels);
  } else if (array.ndim() != 2) {
    argument_.refuse("shape (H, W), (H, W, C) or (C, H, W), with C = 1, 3 or 4");
  }
  if (std::max(array.shape(rows), array.shape(rows + 1)) > std::numeric_limits<int>::max() / 2) {
    argument_.refuse("sides below 2**30");
  }
  pixels_.data = array.data();
  pixels_.height = static_cast<int>(array.shape(rows));
  pixels_.width = static_cast<int>(array.shape(rows + 1));
  pixels_.row_stride = array.stride(rows);
  pixels_.column_stride = array.stride(rows + 1);
}

GreyView GreyArgument::view(const Stream& stream) {
  if (pixels_.sample == PixelArray::Sample::kUint8 && pixels_.channels == 1 &&
      pixels_.column_stride == 1 && pixels_.row_stride >= pixels_.width) {
    return {static_cast<const std::uint8_t*>(pixels_.data), pixels_.width, pixels_.height,
            pixels_.row_stride};
  }
  try {
    converted_ = to_grey(pixels_, stream);
  } catch (const InputError& error) {
    // It begins with "image:", but this may be one of a batch.
    std::string message = error.what();
    throw InputError(message.replace(0, message.find(':'), argument_.name));
  }
  return {converted_.data(), pixels_.width, pixels_.height, pixels_.width};
}

}  // namespace tiepoint::python
