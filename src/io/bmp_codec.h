// BMP: with a palette, run lengths, or 16 to 32 bits in any fields.
#pragma once

#include "io/codec.h"

namespace tiepoint {

bool is_bmp(InputFile& file);
PhotoHeader read_bmp_header(InputFile& file);
Photo decode_bmp(InputFile& file, int channels, int shrink);

}  // namespace tiepoint
