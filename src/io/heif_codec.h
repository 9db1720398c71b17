// The primary image of a HEIC or AVIF, through libheif. Turning is part of decoding it.
#pragma once

#include "io/codec.h"

namespace tiepoint {

PhotoHeader read_heif_header(InputFile& file);
Photo decode_heif(InputFile& file, int channels, int shrink);

}  // namespace tiepoint
