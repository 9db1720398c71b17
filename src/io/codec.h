// What the image codecs share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "tiepoint/photo.h"

namespace tiepoint {

/// The formats that can be read, for messages.
inline constexpr const char* kPhotoFormats = "JPEG, PNG, TIFF, WebP, HEIC, AVIF, BMP or PNM";

struct PhotoHeader {
  int width = 0;
  int height = 0;
  std::string exif;         ///< From its TIFF header on; empty if there is none.
  bool is_upright = false;  ///< The decoder turns the pixels, so EXIF's orientation is spent.

  /// EXIF's, from 1, which is upright, to 8.
  [[nodiscard]] int orientation() const;
};

/// A file format for images. Those that are recognised but cannot be read have no functions.
struct Codec {
  std::string_view name;
  PhotoHeader (*read_header)(InputFile& file) = nullptr;
  /// Gives 1 or 3 channels, or 2 or 4 of which the last is alpha. `channels` and `shrink` say what
  /// the caller will keep, for a format that can then save work.
  Photo (*decode)(InputFile& file, int channels, int shrink) = nullptr;
};

/// The format that the file's content shows, or null if it is not that of an image.
const Codec* recognize_codec(InputFile& file);

/// The same, but throws an InputError unless the format can be read.
const Codec& codec_for(InputFile& file);

PhotoHeader read_photo_header(const std::filesystem::path& path);

struct PhotoAndAlpha {
  Photo photo;
  Photo alpha;  ///< Without pixels if the file has none, or the same everywhere.
};

/// In 1 or 3 `channels`, whatever the file has. Throws as read_grey_image does.
PhotoAndAlpha decode_photo(const std::filesystem::path& path, int channels, int shrink = 1);

/// Throws an InputError that names the file.
[[noreturn]] void refuse_photo(const InputFile& file, std::string_view cause);

/// Refuses a photo that is empty or too large, or that a file of this size cannot hold in a format
/// that packs at most `pixels_per_byte`.
void check_photo_size(const InputFile& file, std::int64_t width, std::int64_t height,
                      double pixels_per_byte);

/// For a format that can pack any number of pixels into a few bytes: refuses a large photo that is
/// packed more tightly than deflate packs pixels of `bits`, as no photo of a scene is.
void check_photo_packing(const InputFile& file, std::int64_t width, std::int64_t height, int bits);

/// The most that deflate can pack.
inline constexpr double kDeflateBitsPerByte = 8 * 1032;

/// What a decoder says when its file ends early.
inline constexpr const char* kCutOff = "the file is cut off; copy it again";

/// Samples from 0 to `white`, in channels as Codec::decode gives them. Data from 10- to 14-bit
/// sensors fills only a part of the scale, and is stretched, whatever a few hot pixels hold.
std::vector<std::uint8_t> narrow_to_bytes(std::span<const std::uint16_t> samples, int channels,
                                          int white = 0xffff);

}  // namespace tiepoint
