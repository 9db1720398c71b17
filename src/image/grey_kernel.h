#pragma once

#include <limits>
#include <type_traits>

#include "compute/status.h"
#include "core/luma.h"
#include "tiepoint/grey.h"
#include "tiepoint/scalar.h"

namespace tiepoint {

/// An item is a run of pixels in one row. It reports the row of a float that is out of range.
template <class Sample>
struct ConvertToGrey {
  static constexpr int kGroupSize = 128;
  static constexpr int kRun = 1024;
  static constexpr std::size_t kGrain = 32;

  PixelArray image;
  int runs_per_row;
  std::uint8_t* grey;
  StatusReporter status;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const auto y = static_cast<std::ptrdiff_t>(item / runs_per_row);
    const int first = static_cast<int>(item % runs_per_row) * kRun;
    const Sample* row = static_cast<const Sample*>(image.data) + y * image.row_stride;
    group.for_each(min(kRun, image.width - first), [&](int i) {
      const Sample* pixel = row + (first + i) * image.column_stride;
      const auto channel = [&](int c) { return to_byte(pixel[c * image.channel_stride], y); };
      grey[y * image.width + first + i] =
          image.channels == 1 ? channel(0) : luma(channel(0), channel(1), channel(2));
    });
  }

 private:
  [[nodiscard]] TIEPOINT_INLINE std::uint8_t to_byte(Sample sample, std::ptrdiff_t y) const {
    if constexpr (std::is_integral_v<Sample>) {
      constexpr unsigned kStep = std::numeric_limits<Sample>::max() / 255;
      return static_cast<std::uint8_t>((sample + kStep / 2) / kStep);
    } else {
      const auto value = static_cast<float>(sample);
      if (abs(value - 0.5F) <= 1) {
        return static_cast<std::uint8_t>((static_cast<int>(min(max(value, 0.F), 1.F) * 510) + 1) /
                                         2);
      }
      status.report({static_cast<std::uint32_t>(y)});
      return 0;
    }
  }
};

}  // namespace tiepoint
