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

/// For sigma from 0.7 to 1.5.
void blur(GreyView source, ImageView<FineGrey> target, float sigma, const Stream& stream);

/// Interpolates with cubics before it blurs. For sigma from 0.4 to 1.2.
void blur_and_double(GreyView source, ImageView<FineGrey> target, float sigma,
                     const Stream& stream);

/// For sigma from 0.4 to 1.4.
void blur_and_halve(ImageView<const FineGrey> source, ImageView<FineGrey> target, float sigma,
                    const Stream& stream);

}  // namespace tiepoint
