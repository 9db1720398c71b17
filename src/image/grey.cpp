#include "tiepoint/grey.h"

#include "compute/for_each.h"
#include "core/fail.h"
#include "image/grey_kernel.h"

namespace tiepoint {
namespace {

template <class Sample>
Buffer<std::uint8_t> convert(const PixelArray& image, const Stream& stream) {
  const auto height = static_cast<std::size_t>(image.height);
  Buffer<std::uint8_t> grey(height * image.width, stream);
  ConvertToGrey<Sample> kernel{
      image, divide_up(image.width, ConvertToGrey<Sample>::kRun), grey.data(), {}};
  std::optional<StatusWord> status;
  if (std::is_floating_point_v<Sample>) kernel.status = status.emplace(stream).reporter();
  for_each(height * kernel.runs_per_row, kernel, stream);
  if (const auto fault = status ? status->read() : std::nullopt) {
    fail(
        "image: floats must run from 0 to 1, but row {} has NaN or a value far outside; "
        "divide by 255 if that is white",
        fault->item);
  }
  return grey;
}

}  // namespace

Buffer<std::uint8_t> to_grey(const PixelArray& image, const Stream& stream) {
  if (image.width < 0 || image.height < 0) {
    fail("image: the size is {} x {}", image.width, image.height);
  }
  if (image.channels != 1 && image.channels != 3 && image.channels != 4) {
    fail("image: expected 1, 3 or 4 channels, got {}", image.channels);
  }
  switch (image.sample) {
    case PixelArray::Sample::kUint8:
      return convert<std::uint8_t>(image, stream);
    case PixelArray::Sample::kUint16:
      return convert<std::uint16_t>(image, stream);
    case PixelArray::Sample::kFloat32:
      return convert<float>(image, stream);
    case PixelArray::Sample::kFloat64:
      break;
  }
  return convert<double>(image, stream);
}

}  // namespace tiepoint
