// The constant tables of the orientation and descriptor kernels.
#include <cmath>
#include <numbers>

#include "features/describe.h"
#include "features/orient.h"

namespace tiepoint {
namespace {

/// A Gaussian about the middle of `side` samples; sigma is in units of the keypoint's scale.
float window_at(int sample, int side, double sigma) {
  const double distance = (sample - (side - 1) / 2.0) * kPatchSpacing;
  return static_cast<float>(std::exp(-square(distance / sigma) / 2));
}

}  // namespace

OrientationWeights::OrientationWeights() {
  constexpr double kSigma = 1.5;
  for (int i = 0; i < kSide; ++i) window[i] = std::sqrt(window_at(i, kSide, kSigma));
  for (int bin = 0; bin < kBins; ++bin) {
    const double angle = 2 * std::numbers::pi * bin / kBins;
    cosines[bin] = static_cast<float>(std::cos(angle));
    sines[bin] = static_cast<float>(std::sin(angle));
  }
}

CellWeights::CellWeights() {
  constexpr double kSigma = 6;
  for (int cell = 0; cell < kCells; ++cell) {
    for (int i = 0; i < 2 * kPitch; ++i) {
      const float tent = 1 - std::abs(static_cast<float>(i - kPitch) + 0.5F) / kPitch;
      of[cell][i] = tent * window_at(cell * kPitch + i, Describe::kSide, kSigma);
    }
  }
}

}  // namespace tiepoint
