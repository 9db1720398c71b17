#include "image/gaussian.h"

#include <cmath>
#include <cstddef>

#include "tiepoint/scalar.h"

namespace tiepoint {

void gaussian_taps(double centre, double sigma, std::span<float> taps) {
  constexpr int kCorrections = 4;
  const double radius = min(centre, static_cast<double>(taps.size() - 1) - centre);
  double variance = square(sigma);
  double sum = 0;
  for (int round = 0; round <= kCorrections; ++round) {
    sum = 0;
    double moment = 0;
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const double distance = std::abs(static_cast<double>(i) - centre);
      taps[i] =
          distance > radius ? 0 : static_cast<float>(std::exp(-square(distance) / (2 * variance)));
      sum += taps[i];
      moment += taps[i] * square(distance);
    }
    variance *= square(sigma) * sum / moment;
  }
  for (float& tap : taps) tap = static_cast<float>(tap / sum);
}

}  // namespace tiepoint
