// PBM, PGM and PPM, as bytes or as text.
#pragma once

#include "io/codec.h"

namespace tiepoint {

bool is_pnm(InputFile& file);
PhotoHeader read_pnm_header(InputFile& file);
Photo decode_pnm(InputFile& file, int channels, int shrink);

}  // namespace tiepoint
