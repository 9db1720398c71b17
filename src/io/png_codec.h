// PNG, through libpng.
#pragma once

#include "io/codec.h"

namespace tiepoint {

PhotoHeader read_png_header(InputFile& file);

/// Always at full size.
Photo decode_png(InputFile& file, int channels, int shrink);

/// The bytes of a file, packed for speed. Channels are as Codec::decode gives them.
std::string encode_png(const Photo& photo);

}  // namespace tiepoint
