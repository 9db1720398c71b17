// Choosing the frames of a video: the sharpest in each stretch of movement.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tiepoint/photo.h"

namespace tiepoint {

/// The mean square of the second differences, along the direction in which they are weakest, which
/// is that of motion blur. It compares frames that show the same things. They have three channels.
double sharpness_of(const Photo& frame);

/// Adds up how far the picture moves, in shares of its longer side. It compares each frame with the
/// last that had moved, not with the one before, so a trembling hand adds nothing.
class Odometer {
 public:
  /// Takes the next frame, in three channels and of the size of the first, and returns the sum.
  double add(const Photo& frame);

 private:
  Photo anchor_;
  double travel_ = 0;
};

struct FrameScore {
  std::size_t number = 0;
  double travel = 0;  ///< As the Odometer gives it.
  double sharpness = 0;
};

struct FrameChoice {
  std::vector<FrameScore> frames;
  double step = 0;  ///< About so much travel lies between two.
};

/// The sharpest of `frames`, which are in order, about `step` apart, or further if they would be
/// more than `most`.
FrameChoice spread_frames(std::span<const FrameScore> frames, double step, std::size_t most);

/// The final choice: with the step that suits the video, and without frames that are much more
/// blurred than both their neighbours.
FrameChoice choose_frames(std::span<const FrameScore> frames, std::size_t most);

/// The step of a video that is neither short nor long.
inline constexpr double kUsualFrameStep = 0.06;

}  // namespace tiepoint
