#include "tiepoint/photo.h"

#include "core/fail.h"
#include "io/codec.h"

namespace tiepoint {

GreyView Photo::grey() const {
  if (channels != 1) fail("the photo has {} channels, not 1; use read_grey_image", channels);
  return {pixels.data(), width, height, width};
}

Photo read_grey_image(const std::filesystem::path& path) { return decode_photo(path, 1).photo; }

Photo read_color_image(const std::filesystem::path& path, int shrink) {
  if (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8) {
    fail("shrink must be 1, 2, 4 or 8, not {}", shrink);
  }
  return decode_photo(path, 3, shrink).photo;
}

}  // namespace tiepoint
