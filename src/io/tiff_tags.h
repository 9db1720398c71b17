// The directories of a TIFF file, which is also what most cameras' RAW files are. libexif cannot
// read them in place, as it looks no further than 64 KiB.
#pragma once

#include <string>

#include "io/file.h"

namespace tiepoint {

/// Whether it holds a sensor's data. A TIFF decoder would show only the thumbnail.
bool is_camera_raw(InputFile& file);

/// The small tags of its first image, with those of the EXIF and GPS directories, as PhotoHeader
/// has them. What is damaged is left out.
std::string exif_of_tiff(InputFile& file);

}  // namespace tiepoint
