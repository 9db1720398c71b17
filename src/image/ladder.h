// An image in bytes, at two resolutions in each octave.
//
// Levels share the image's centre and are made in integers, so they are the same on every device,
// and turning or mirroring the image does exactly that to each of them.
#pragma once

#include <cstdint>

#include "tiepoint/buffer.h"
#include "tiepoint/image.h"

namespace tiepoint {

struct Level {
  GreyView image;   ///< Rows are aligned to 64 bytes, and 64 more may be read after the last.
  double step = 0;  ///< The size of a pixel, in pixels of the full image.
};

/// What kernels take.
struct LadderView {
  static constexpr int kLevelsPerOctave = 2;
  static constexpr int kMostLevels = 15 * kLevelsPerOctave;
  static constexpr double kBlur = 0.9;  ///< Of each level, in its pixels.

  Level levels[kMostLevels];  ///< The first has the image's resolution.
  int size = 0;

  /// From one to the other, in either level, with the first pixel's centre at 0.5.
  [[nodiscard]] TIEPOINT_INLINE double x_in(int to, int from, double x) const {
    return (x - levels[from].image.width / 2.0) * levels[from].step / levels[to].step +
           levels[to].image.width / 2.0;
  }
  [[nodiscard]] TIEPOINT_INLINE double y_in(int to, int from, double y) const {
    return (y - levels[from].image.height / 2.0) * levels[from].step / levels[to].step +
           levels[to].image.height / 2.0;
  }
};

/// Takes 2 bytes for each pixel of the image.
class Ladder {
 public:
  /// Ends with the first level whose longer side is at most `last_side`.
  Ladder(GreyView image, int last_side, const Stream& stream);

  [[nodiscard]] const LadderView& view() const { return view_; }

 private:
  Buffer<std::uint8_t> pixels_;
  LadderView view_;
};

}  // namespace tiepoint
