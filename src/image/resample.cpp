#include "image/resample.h"

#include <array>
#include <cmath>

#include "compute/for_each.h"
#include "image/gaussian.h"
#include "image/resample_kernel.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {
namespace {

/// The Catmull-Rom kernel, which interpolates without adding variance.
double cubic(double distance) {
  const double d = std::abs(distance);
  if (d < 1) return (1.5 * d - 2.5) * d * d + 1;
  return d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

/// Cubic interpolation at every half pixel about the index `centre`, and then a blur.
void doubling_taps(double centre, double sigma, std::span<float> taps) {
  constexpr int kRadius = 3;
  std::array<float, 2 * kRadius + 1> gaussian{};
  gaussian_taps(kRadius, sigma, gaussian);
  for (std::size_t t = 0; t < taps.size(); ++t) {
    double tap = 0;
    for (int i = -kRadius; i <= kRadius; ++i) {
      tap += gaussian.at(i + kRadius) * cubic(centre + 0.5 * i - static_cast<double>(t));
    }
    taps[t] = static_cast<float>(tap);
  }
}

template <class Pixel, int Up, int Down, int Taps>
void launch(Resample<Pixel, Up, Down, Taps> kernel, float sigma, const Stream& stream) {
  using Kernel = decltype(kernel);
  const auto design = [sigma](int source_size, int target_size) {
    constexpr double kStep = static_cast<double>(Down) / Up;
    const double first_centre = (source_size - 1 - (target_size - 1) * kStep) / 2;
    typename Kernel::Filter filter{};
    filter.origin =
        static_cast<int>(std::floor(first_centre + (Up - 1) * kStep / 2)) - (Taps - 1) / 2;
    for (int phase = 0; phase < Up; ++phase) {
      const double centre = first_centre + phase * kStep - filter.origin;
      (Up > 1 ? doubling_taps : gaussian_taps)(centre, sigma * Down,
                                               std::span<float>(filter.taps[phase], Taps));
    }
    return filter;
  };
  kernel.across = design(kernel.source.width, kernel.target.width);
  kernel.down = design(kernel.source.height, kernel.target.height);
  kernel.tile_columns = divide_up(kernel.target.width, Kernel::kTileWidth);
  const std::size_t tile_rows = divide_up(kernel.target.height, Kernel::kTileHeight);
  for_each(tile_rows * kernel.tile_columns, kernel, stream);
}

}  // namespace

void blur(GreyView source, ImageView<FineGrey> target, float sigma, const Stream& stream) {
  launch(Blur{source, target}, sigma, stream);
}

void blur_and_double(GreyView source, ImageView<FineGrey> target, float sigma,
                     const Stream& stream) {
  launch(BlurAndDouble{source, target}, sigma, stream);
}

void blur_and_halve(ImageView<const FineGrey> source, ImageView<FineGrey> target, float sigma,
                    const Stream& stream) {
  launch(BlurAndHalve{source, target}, sigma, stream);
}

}  // namespace tiepoint
