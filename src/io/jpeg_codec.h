// JPEG, through libjpeg-turbo.
#pragma once

#include <string>
#include <string_view>

#include "io/codec.h"

namespace tiepoint {

/// What precedes the EXIF data in a JPEG's APP1 segment.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

PhotoHeader read_jpeg_header(InputFile& file);
Photo decode_jpeg(InputFile& file, int channels, int shrink);

/// The bytes of a file. `quality` is from 1 to 100, and `exif` is as in PhotoHeader. Colour
/// has half the resolution, unless it is kept.
std::string encode_jpeg(const Photo& photo, int quality, std::string_view exif = {},
                        bool keeps_color_detail = false);

}  // namespace tiepoint
