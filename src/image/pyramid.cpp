#include "image/pyramid.h"

#include <cmath>
#include <cstddef>
#include <span>

#include "tiepoint/detail/integer.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

constexpr float kImageBlur = 0.5F;
constexpr int kRowAlignment = 16;

/// All but the pixels.
PyramidView lay_out(int width, int height, const PyramidOptions& options) {
  PyramidView view;
  double step = options.doubled ? 0.5 : 1;
  while (view.size < PyramidView::kMostOctaves && min(width, height) / step >= options.least_side) {
    const auto side = [&](int size) {
      return round_up(static_cast<int>(std::ceil(size / step)), options.tile) + 2 * options.margin;
    };
    const auto start = [&](int size) {
      return static_cast<float>((size - (side(size) - 1) * step) / 2);
    };
    view.octaves[view.size++] = {
        {nullptr, side(width), side(height), round_up(side(width), kRowAlignment)},
        static_cast<float>(step),
        start(width),
        start(height)};
    step *= 2;
  }
  return view;
}

}  // namespace

Pyramid::Pyramid(GreyView image, const PyramidOptions& options, const Stream& stream)
    : view_(lay_out(image.width, image.height, options)) {
  const std::span octaves(view_.octaves, view_.size);
  std::size_t pixels = 0;
  for (const Octave& octave : octaves) pixels += octave.image.stride * octave.image.height;
  pixels_ = Buffer<FineGrey>(pixels, stream);

  const auto blur_beyond = [&](float present) {
    return std::sqrt(square(options.blur) - square(present));
  };
  FineGrey* next = pixels_.data();
  for (std::size_t i = 0; i < octaves.size(); ++i) {
    ImageView<const FineGrey>& level = octaves[i].image;
    const ImageView<FineGrey> target{next, level.width, level.height, level.stride};
    level.pixels = next;
    next += level.stride * level.height;
    if (i > 0) {
      blur_and_halve(octaves[i - 1].image, target, blur_beyond(options.blur / 2), stream);
    } else if (options.doubled) {
      blur_and_double(image, target, blur_beyond(2 * kImageBlur), stream);
    } else {
      blur(image, target, blur_beyond(kImageBlur), stream);
    }
  }
}

}  // namespace tiepoint
