#include "io/masks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/fail.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

/// What is at least half as opaque as the most opaque pixel.
Photo opaque_part(Photo alpha) {
  if (alpha.pixels.empty()) return alpha;
  const int most = std::ranges::max(alpha.pixels);
  for (std::uint8_t& value : alpha.pixels) value = 2 * value >= most ? 255 : 0;
  return alpha;
}

/// `mask` holds 0 and 255 alone, or no pixels yet.
void intersect(Photo& mask, const Photo& more) {
  if (more.pixels.empty()) return;
  mask.pixels.resize(more.pixels.size(), 255);
  for (std::size_t i = 0; i < mask.pixels.size(); ++i) {
    if (more.pixels[i] == 0) mask.pixels[i] = 0;
  }
}

Photo read_mask(const fs::path& path) {
  PhotoAndAlpha decoded = decode_photo(path, 1);
  Photo mask = opaque_part(std::move(decoded.alpha));
  if (mask.pixels.empty()) return std::move(decoded.photo);
  // A shape that is drawn in alpha alone may be black.
  if (std::ranges::max(decoded.photo.pixels) > 0) intersect(mask, decoded.photo);
  return mask;
}

/// Undoes what a viewer does for an EXIF orientation from 5 to 8.
Photo laid_as_stored(const Photo& shown, int orientation) {
  const bool reverses_x = orientation == 7 || orientation == 8;
  const bool reverses_y = orientation == 6 || orientation == 7;
  Photo stored{shown.height, shown.width, 1, {}};
  stored.pixels.reserve(shown.pixels.size());
  const GreyView view = shown.grey();
  for (int y = 0; y < stored.height; ++y) {
    for (int x = 0; x < stored.width; ++x) {
      stored.pixels.push_back(
          view(reverses_y ? stored.height - 1 - y : y, reverses_x ? stored.width - 1 - x : x));
    }
  }
  return stored;
}

void add_mask(Photo& mask, const Photo& more, const fs::path& file, const fs::path& photo) {
  if (more.width == mask.width && more.height == mask.height) {
    intersect(mask, more);
    return;
  }
  // Most tools turn a photo upright before they draw its mask.
  const int orientation = read_photo_header(photo).orientation();
  if (orientation < 5 || more.width != mask.height || more.height != mask.width) {
    fail("its mask {} is {} x {}, but it is {} x {}", file.string(), more.width, more.height,
         mask.width, mask.height);
  }
  intersect(mask, laid_as_stored(more, orientation));
}

}  // namespace

Masks::Masks(fs::path folder, fs::path common)
    : folder_(std::move(folder)), common_file_(std::move(common)) {
  if (!common_file_.empty()) common_ = read_mask(common_file_);
  std::error_code unknown;
  if (!folder_.empty() && !is_directory(folder_, unknown)) {
    fail<FileError>("the folder of masks {} does not exist", folder_.string());
  }
}

fs::path Masks::file_of(const fs::path& photos, const std::string& name) const {
  if (folder_.empty()) return {};
  for (const fs::path& stem : {fs::path(name), fs::path(name).replace_extension()}) {
    for (const char* extension : {".png", ".PNG"}) {
      fs::path path = (folder_ / stem).concat(extension);
      std::error_code unknown;
      if (exists(path, unknown) && !equivalent(path, photos / name, unknown)) return path;
    }
  }
  return {};
}

Photo Masks::read(const fs::path& file, const fs::path& photo, const PhotoAndAlpha& decoded) const
    try {
  Photo mask{decoded.photo.width, decoded.photo.height, 1, opaque_part(decoded.alpha).pixels};
  if (!common_file_.empty()) add_mask(mask, common_, common_file_, photo);
  if (!file.empty()) add_mask(mask, read_mask(file), file, photo);
  return mask;
} catch (const Error& error) {
  fail("{}: {}", photo.string(), error.what());
}

void Masks::remove_from(std::vector<std::string>& names, const fs::path& photos) const {
  std::error_code unknown;
  std::set<fs::path> masks;
  if (!common_file_.empty()) masks.insert(relative(common_file_, photos, unknown));
  const fs::path inner = folder_.empty() ? fs::path() : relative(folder_, photos, unknown);
  if (inner == ".") {
    for (const std::string& name : names) {
      masks.insert(file_of(photos, name).lexically_relative(folder_));
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return masks.contains(name) || name.starts_with(inner.generic_string() + '/');
  });
}

}  // namespace tiepoint
