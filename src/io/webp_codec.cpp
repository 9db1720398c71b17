#include "io/webp_codec.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "io/jpeg_codec.h"

namespace tiepoint {
namespace {

class WebpReader {
 public:
  explicit WebpReader(InputFile& file) : file_(file), bytes_(file.head(64)) {
    check(WebPGetFeatures(data(), bytes_.size(), &features_));
    if (features_.has_animation != 0) refuse_photo(file, "it is an animation, not a photo");
    check_photo_packing(file, features_.width, features_.height, 8);
    constexpr std::size_t kRoomForTags = std::size_t{64} << 20U;
    bytes_ = file.head(std::size_t{8} * features_.width * features_.height + kRoomForTags);
    check(WebPGetFeatures(data(), bytes_.size(), &features_));
  }

  [[nodiscard]] PhotoHeader header() const {
    PhotoHeader header{features_.width, features_.height, ""};
    const WebPData whole{data(), bytes_.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&whole),
                                                                      WebPDemuxDelete);
    WebPChunkIterator exif{};
    if (chunks && WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0) {
      header.exif.assign(exif.chunk.bytes, exif.chunk.bytes + exif.chunk.size);
      if (header.exif.starts_with(kExifPrefix)) header.exif.erase(0, kExifPrefix.size());
    }
    return header;
  }

  [[nodiscard]] Photo decode() const {
    Photo photo{features_.width, features_.height, features_.has_alpha != 0 ? 4 : 3, {}};
    const int stride = photo.width * photo.channels;
    const std::size_t size = static_cast<std::size_t>(stride) * photo.height;
    // Untouched until it is decoded into, so a header that lies costs no memory.
    const auto pixels = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    WebPDecoderConfig config;
    WebPInitDecoderConfig(&config);
    config.output.colorspace = photo.channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {pixels.get(), stride, size};
    check(WebPDecode(data(), bytes_.size(), &config));
    photo.pixels.assign(pixels.get(), pixels.get() + size);
    return photo;
  }

 private:
  [[nodiscard]] const std::uint8_t* data() const {
    return reinterpret_cast<const std::uint8_t*>(bytes_.data());
  }

  void check(VP8StatusCode status) const {
    if (status == VP8_STATUS_OK) return;
    refuse_photo(file_,
                 status == VP8_STATUS_NOT_ENOUGH_DATA ? kCutOff : "its WebP data is corrupt");
  }

  InputFile& file_;
  std::string bytes_;
  WebPBitstreamFeatures features_{};
};

}  // namespace

PhotoHeader read_webp_header(InputFile& file) { return WebpReader(file).header(); }

Photo decode_webp(InputFile& file, int /*channels*/, int /*shrink*/) {
  return WebpReader(file).decode();
}

}  // namespace tiepoint
