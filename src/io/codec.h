// What the image codecs share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/file.h"
#include "tiepoint/photo.h"

namespace tiepoint {

struct PhotoHeader {
  int width = 0;
  int height = 0;
  std::string exif;  ///< From its TIFF header on; empty if there is none.
};

/// A file format for images. Those that are recognised but cannot be read have no functions.
struct Codec {
  std::string_view name;
  PhotoHeader (*read_header)(InputFile& file) = nullptr;
  Photo (*decode)(InputFile& file, int channels, int shrink) = nullptr;
};

/// The format that the file's first bytes show, or null if they are not those of an image.
const Codec* recognize_codec(InputFile& file);

/// The same, but throws an InputError unless the format can be read.
const Codec& codec_for(InputFile& file);

/// Refuses a photo that is too large, or that a file of this size cannot hold in a format that
/// packs at most `pixels_per_byte`.
void check_photo_size(const InputFile& file, std::int64_t width, std::int64_t height,
                      double pixels_per_byte);

/// What a decoder says when its file ends early.
inline constexpr const char* kCutOff = "the file is cut off; copy it again";

/// Reduces three channels to their luma, with JPEG's weights.
void convert_to_grey(Photo& photo);

}  // namespace tiepoint
