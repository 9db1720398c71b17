#include "boxes/checks.h"

#include <fmt/ranges.h>

#include <span>

#include "boxes/formats.h"
#include "core/fail.h"

namespace tiepoint::boxes {
namespace {

constexpr std::size_t kMostBoxes = std::size_t{1} << 28U;

template <class T>
void check_values(std::string_view name, std::string_view place, const T* first, BoxFormat format,
                  const Stream& stream) {
  const std::vector<T> values = to_host(std::span(first, values_per_box(format)), stream);
  const BoxRow box(values, format, 0);
  if (box.is_valid()) return;
  fail("{}: {} is ({}): {}", name, place, fmt::join(values, ", "),
       box.is_in_range() ? "its size is negative; is the format right?"
                         : "expected finite values within ±1e30");
}

}  // namespace

std::size_t count_boxes(std::string_view name, const Reals& boxes, BoxFormat format) {
  const std::size_t each = values_per_box(format), count = boxes.size / each;
  if (boxes.size % each != 0) {
    fail("{}: expected {} values for each box of this format, got {} in all", name, each,
         boxes.size);
  }
  if (count > kMostBoxes) fail("{}: expected at most {} boxes, got {}", name, kMostBoxes, count);
  return count;
}

void check_box(std::string_view name, std::string_view place, const Reals& boxes, BoxFormat format,
               std::size_t row, const Stream& stream) {
  const std::size_t first = row * values_per_box(format);
  if (boxes.is_double) {
    check_values(name, place, static_cast<const double*>(boxes.data) + first, format, stream);
  } else {
    check_values(name, place, static_cast<const float*>(boxes.data) + first, format, stream);
  }
}

}  // namespace tiepoint::boxes
