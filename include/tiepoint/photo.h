// Reading photos: JPEG, PNG, TIFF, WebP, HEIC, AVIF, BMP and PNM, known by their content.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "tiepoint/image.h"

namespace tiepoint {

/// Larger photos are refused.
inline constexpr std::int64_t kMaxPhotoPixels = std::int64_t{1} << 28U;

/// Pixels as the file stores them: its EXIF orientation is not applied.
struct TIEPOINT_API Photo {
  int width = 0;
  int height = 0;
  int channels = 0;                  ///< 1 for grey; 3 for red, green and blue, interleaved.
  std::vector<std::uint8_t> pixels;  ///< Row after row, without padding.

  /// Throws an InputError unless the photo has one channel.
  [[nodiscard]] GreyView grey() const;
};

/// The luma of a photo (0.299 R + 0.587 G + 0.114 B). Alpha is ignored. 16-bit samples that span
/// less than a quarter of their scale are stretched, so that they keep their contrast in 8 bits.
///
/// Throws a FileError if the file cannot be read, and an InputError if it is empty, cut off,
/// corrupt, too large or of another format. Any number of threads may call this at once.
TIEPOINT_API Photo read_grey_image(const std::filesystem::path& path);

/// The same in three channels. `shrink` is 1, 2, 4 or 8, and allows a result that many times
/// smaller (rounded up) where that is cheaper, as it is for JPEG: look at the size you get.
TIEPOINT_API Photo read_color_image(const std::filesystem::path& path, int shrink = 1);

}  // namespace tiepoint
