// Still WebP, through libwebp.
#pragma once

#include "io/codec.h"

namespace tiepoint {

PhotoHeader read_webp_header(InputFile& file);
Photo decode_webp(InputFile& file, int channels, int shrink);

}  // namespace tiepoint
