// Gaussian blur, at the same, twice or half the resolution.
//
// Source and target share their centre, whatever their sizes, so no direction is favoured: turning
// or mirroring the source does just that to the target. Beyond its edges the source repeats them.
// `sigma` is the blur that is added, in pixels of the target.
#pragma once

#include <cstdint>

#include "tiepoint/image.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// Grey with eight more bits: kFineGreyScale times the value of a byte.
using FineGrey = std::uint16_t;
inline constexpr float kFineGreyScale = 256;

/// A GPU converts at an eighth of the rate of arithmetic, so there the value is put in the low bits
/// of 2^23.
TIEPOINT_INLINE float to_float(FineGrey value) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(0x4b000000U | value) - 0x1p23F;
#else
  return value;
#endif
}

/// The nearest integer, in a form that compilers vectorise. A negative value gives 0 or less.
TIEPOINT_INLINE int round_positive(float value) {
  return static_cast<int>(value + 0.5F);  // NOLINT(bugprone-incorrect-roundings)
}

/// For sigma from 0.7 to 1.5.
void blur(GreyView source, ImageView<FineGrey> target, float sigma, const Stream& stream);

/// Interpolates with cubics before it blurs. For sigma from 0.4 to 1.2.
void blur_and_double(GreyView source, ImageView<FineGrey> target, float sigma,
                     const Stream& stream);

/// For sigma from 0.4 to 1.4.
void blur_and_halve(ImageView<const FineGrey> source, ImageView<FineGrey> target, float sigma,
                    const Stream& stream);

}  // namespace tiepoint
