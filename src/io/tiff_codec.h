// The first image of a TIFF or BigTIFF, through libtiff.
#pragma once

#include "io/codec.h"

namespace tiepoint {

PhotoHeader read_tiff_header(InputFile& file);
Photo decode_tiff(InputFile& file, int channels, int shrink);

}  // namespace tiepoint
