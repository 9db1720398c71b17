#include "io/heif_codec.h"

#include <libheif/heif.h>

#include <algorithm>
#include <memory>

#include "io/bytes.h"
#include "io/loaded_library.h"

namespace tiepoint {
namespace {

struct Libheif {
  LoadedLibrary library{"libheif.so.1"};
  TIEPOINT_LOADED(new_context, heif_context_alloc);
  TIEPOINT_LOADED(free_context, heif_context_free);
  TIEPOINT_LOADED(read, heif_context_read_from_file);
  TIEPOINT_LOADED(primary_image, heif_context_get_primary_image_handle);
  TIEPOINT_LOADED(free_handle, heif_image_handle_release);
  TIEPOINT_LOADED(width, heif_image_handle_get_width);
  TIEPOINT_LOADED(height, heif_image_handle_get_height);
  TIEPOINT_LOADED(has_alpha, heif_image_handle_has_alpha_channel);
  TIEPOINT_LOADED(list_metadata, heif_image_handle_get_list_of_metadata_block_IDs);
  TIEPOINT_LOADED(metadata_size, heif_image_handle_get_metadata_size);
  TIEPOINT_LOADED(metadata, heif_image_handle_get_metadata);
  TIEPOINT_LOADED(decode, heif_decode_image);
  TIEPOINT_LOADED(free_image, heif_image_release);
  TIEPOINT_LOADED(plane, heif_image_get_plane_readonly);
  TIEPOINT_LOADED(plane_width, heif_image_get_width);
  TIEPOINT_LOADED(plane_height, heif_image_get_height);
  /// Since version 1.13.
  void (*const set_threads)(heif_context*, int) = reinterpret_cast<void (*)(heif_context*, int)>(
      library.find("heif_context_set_max_decoding_threads"));

  /// The first context loads the decoders, which must not happen on two threads at once.
  Libheif() {
    if (library.is_usable()) free_context(new_context());
  }
};

const Libheif& libheif_for(const InputFile& file) {
  static const Libheif loaded;
  if (!loaded.library.is_usable()) {
    refuse_photo(file, "HEIC and AVIF need libheif; install it (apt install libheif1)");
  }
  return loaded;
}

class HeifReader {
 public:
  explicit HeifReader(InputFile& file)
      : file_(file),
        heif_(libheif_for(file)),
        context_(heif_.new_context(), heif_.free_context),
        handle_(nullptr, heif_.free_handle) {
    // The callers' threads take a photo each.
    if (heif_.set_threads != nullptr) heif_.set_threads(context_.get(), 0);
    check_length();
    check(heif_.read(context_.get(), file.name().c_str(), nullptr));
    heif_image_handle* handle = nullptr;
    check(heif_.primary_image(context_.get(), &handle));
    handle_.reset(handle);
    check_photo_packing(file, heif_.width(handle), heif_.height(handle), 8);
  }

  [[nodiscard]] PhotoHeader header() const {
    return {heif_.width(handle_.get()), heif_.height(handle_.get()), exif(), true};
  }

  [[nodiscard]] Photo decode() const {
    const bool has_alpha = heif_.has_alpha(handle_.get()) != 0;
    Photo photo{heif_.width(handle_.get()), heif_.height(handle_.get()), has_alpha ? 4 : 3, {}};
    heif_image* image = nullptr;
    check(heif_.decode(handle_.get(), &image, heif_colorspace_RGB,
                       has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB,
                       nullptr));
    const std::unique_ptr<heif_image, decltype(heif_.free_image)> owner(image, heif_.free_image);
    if (heif_.plane_width(image, heif_channel_interleaved) != photo.width ||
        heif_.plane_height(image, heif_channel_interleaved) != photo.height) {
      refuse_photo(file_, "its pixels do not have the size that its header states");
    }
    int stride = 0;
    const std::uint8_t* row = heif_.plane(image, heif_channel_interleaved, &stride);
    const auto length = static_cast<std::size_t>(photo.width) * photo.channels;
    photo.pixels.reserve(length * photo.height);
    for (int y = 0; y < photo.height; ++y, row += stride) {
      photo.pixels.insert(photo.pixels.end(), row, row + length);
    }
    return photo;
  }

 private:
  /// The file is a row of boxes, each of which starts with its length, or with 1 if that follows in
  /// 64 bits. libheif's own words for a short one vary with the place.
  void check_length() {
    constexpr int kMostBoxes = 64;
    std::uint64_t at = 0;
    for (int box = 0; box < kMostBoxes && at + 8 <= file_.size(); ++box) {
      const std::string start = file_.part(at, 16);
      std::uint64_t length = unsigned_at(start, 0, 4, std::endian::big);
      if (length == 1) length = unsigned_at(start, 8, 8, std::endian::big);
      if (length > file_.size() - at) refuse_photo(file_, kCutOff);
      if (start.compare(4, 4, "mdat") == 0) return;
      at += length;
    }
  }

  [[nodiscard]] std::string exif() const {
    heif_item_id id = 0;
    if (heif_.list_metadata(handle_.get(), "Exif", &id, 1) < 1) return {};
    std::string block(heif_.metadata_size(handle_.get(), id), '\0');
    if (heif_.metadata(handle_.get(), id, block.data()).code != heif_error_Ok) return {};
    // Four bytes say how many more come before the TIFF header.
    return block.erase(0, 4 + unsigned_at(block, 0, 4, std::endian::big));
  }

  void check(const heif_error& error) const {
    if (error.code == heif_error_Ok) return;
    if (error.subcode == heif_suberror_End_of_data) refuse_photo(file_, kCutOff);
    const bool lacks_decoder = error.subcode == heif_suberror_Unsupported_codec;
    refuse_photo(file_, std::string(error.message) +
                            (lacks_decoder ? "; install libheif's plugin for it" : ""));
  }

  InputFile& file_;
  const Libheif& heif_;
  std::unique_ptr<heif_context, decltype(Libheif::free_context)> context_;
  std::unique_ptr<heif_image_handle, decltype(Libheif::free_handle)> handle_;
};

}  // namespace

PhotoHeader read_heif_header(InputFile& file) { return HeifReader(file).header(); }

Photo decode_heif(InputFile& file, int /*channels*/, int /*shrink*/) {
  return HeifReader(file).decode();
}

}  // namespace tiepoint
