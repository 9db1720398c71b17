// JPEG, through libjpeg-turbo.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/coarse_colors.h"
#include "io/codec.h"

namespace tiepoint {

/// What precedes the EXIF data in a JPEG's APP1 segment.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

PhotoHeader read_jpeg_header(InputFile& file);
Photo decode_jpeg(InputFile& file, int channels, int shrink);

struct GreyAndColors {
  Photo grey;  ///< As read_grey_image gives it.
  CoarseColors colors;
};

/// Both for little more than the grey costs, as most of the work is in the entropy code that they
/// share. Nothing, unless the photo is a JPEG of the usual kinds. Throws as read_grey_image does.
std::optional<GreyAndColors> read_jpeg_grey_and_colors(const std::filesystem::path& path);

/// The bytes of a file. `quality` is from 1 to 100, and `exif` is as in PhotoHeader. Colour
/// has half the resolution, unless it is kept.
std::string encode_jpeg(const Photo& photo, int quality, std::string_view exif = {},
                        bool keeps_color_detail = false);

}  // namespace tiepoint
