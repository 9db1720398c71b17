#include "features/dog_tile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "image/gaussian.h"

namespace tiepoint {

DogFilter::DogFilter() {
  for (int layer = 0; layer < kLayers; ++layer) {
    const double blur = kOctaveBlur * std::exp2((layer + 1.0) / kLevelsPerOctave);
    std::array<float, 2 * kRadius + 1> storage{};
    const auto taps = std::span(storage).first(2 * radius(layer) + 1);
    gaussian_taps(radius(layer), std::sqrt(square(blur) - square(kOctaveBlur)), taps);
    std::ranges::copy(taps.subspan(radius(layer)), taps_[layer]);
  }
}

}  // namespace tiepoint
