// From pixels in any layout to the grey bytes that the detectors take.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tiepoint/buffer.h"

namespace tiepoint {

/// Somebody else's image, in the memory of the stream that it is passed with.
struct PixelArray {
  enum class Sample : std::uint8_t { kUint8, kUint16, kFloat32, kFloat64 };

  const void* data = nullptr;  ///< The first channel of the top left pixel.
  Sample sample = Sample::kUint8;
  int width = 0;
  int height = 0;
  int channels = 1;  ///< 1 is grey, 3 is red, green and blue, and 4 adds alpha, which is ignored.
  // Samples from one to the next. They may be negative: BGR is RGB read backwards.
  std::ptrdiff_t column_stride = 1;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t channel_stride = 1;
};

/// Returns width × height bytes, row after row. Samples are rounded to bytes, with white at 255,
/// 65535 or 1.0, and colour becomes 0.299 R + 0.587 G + 0.114 B. Floats a little outside [0, 1] are
/// clipped; NaN and those outside [-0.5, 1.5] are an InputError. Floats synchronise the stream.
TIEPOINT_API Buffer<std::uint8_t> to_grey(const PixelArray& image, const Stream& stream = {});

}  // namespace tiepoint
