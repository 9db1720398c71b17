// An image at every power-of-two resolution.
#pragma once

#include "image/resample.h"
#include "tiepoint/buffer.h"

namespace tiepoint {

/// One level of a pyramid. It shares its centre with the image, and reaches beyond its edges.
struct Octave {
  ImageView<const FineGrey> image;
  float step = 0;  ///< The size of a pixel, in pixels of the image.
  float left = 0;  ///< Where the centre of pixel (0, 0) lies in the image.
  float top = 0;
};

/// What kernels take.
struct PyramidView {
  static constexpr int kMostOctaves = 12;
  Octave octaves[kMostOctaves];  ///< Finest first.
  int size = 0;
};

struct PyramidOptions {
  bool doubled = false;  ///< Whether the first octave has twice the image's resolution.
  float blur = 0;      ///< Of each octave, in its pixels; the image is taken to have half a pixel.
  int least_side = 0;  ///< Octaves end before the image's shorter side is below this many pixels.
  int tile = 0;        ///< An octave's sides are a multiple of this even number,
  int margin = 0;      ///< and this much more at each end.
};

/// Takes 2.7 bytes for each pixel of its first octave.
class Pyramid {
 public:
  Pyramid(GreyView image, const PyramidOptions& options, const Stream& stream);

  [[nodiscard]] const PyramidView& view() const { return view_; }

 private:
  Buffer<FineGrey> pixels_;
  PyramidView view_;
};

}  // namespace tiepoint
