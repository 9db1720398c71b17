#include "io/codec.h"

#include <array>

#include "core/fail.h"
#include "core/luma.h"
#include "io/jpeg_codec.h"
#include "io/png_codec.h"

namespace tiepoint {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset = 0;
  std::string_view bytes;
  Codec codec;
};

constexpr std::array kSignatures{
    Signature{0, "\xff\xd8\xff", {"JPEG", read_jpeg_header, decode_jpeg}},
    Signature{0, "\x89PNG\r\n\x1a\n", {"PNG", read_png_header, decode_png}},
    Signature{0, "II*\0"sv, {"TIFF or camera RAW"}},
    Signature{0, "MM\0*"sv, {"TIFF or camera RAW"}},
    Signature{0, "IIRO", {"camera RAW"}},
    Signature{0, "IIU\0"sv, {"camera RAW"}},
    Signature{0, "FUJIFILMCCD-RAW", {"camera RAW"}},
    Signature{4, "ftypcrx", {"camera RAW"}},
    Signature{4, "ftyphei", {"HEIC"}},
    Signature{4, "ftypmif1", {"HEIC"}},
    Signature{4, "ftypavif", {"AVIF"}},
    Signature{8, "WEBP", {"WebP"}},
    Signature{0, "GIF8", {"GIF"}},
    Signature{0, "BM", {"BMP"}},
    Signature{0, "P5\n", {"PNM"}},
    Signature{0, "P6\n", {"PNM"}},
    Signature{0, "v/1\x01", {"OpenEXR"}},
    Signature{0, "\xff\x0a", {"JPEG XL"}},
    Signature{4, "JXL ", {"JPEG XL"}},
    Signature{4, "jP  ", {"JPEG 2000"}},
};

}  // namespace

const Codec* recognize_codec(InputFile& file) {
  constexpr std::size_t kLongest = 16;
  std::string head = file.head(kLongest);
  head.resize(kLongest, ' ');
  for (const auto& [offset, bytes, codec] : kSignatures) {
    if (head.compare(offset, bytes.size(), bytes) == 0) return &codec;
  }
  return nullptr;
}

const Codec& codec_for(InputFile& file) {
  if (file.size() == 0) fail("cannot read {}: the file is empty", file.name());
  const Codec* codec = recognize_codec(file);
  if (codec == nullptr) fail("cannot read {}: it is not a JPEG or PNG image", file.name());
  if (codec->decode == nullptr) {
    fail("cannot read {}: {} images are not supported; convert it to JPEG or PNG", file.name(),
         codec->name);
  }
  return *codec;
}

void check_photo_size(const InputFile& file, std::int64_t width, std::int64_t height,
                      double pixels_per_byte) {
  if (width * height > kMaxPhotoPixels) {
    fail("cannot read {}: {} x {} is over the limit of {} megapixels; scale it down", file.name(),
         width, height, kMaxPhotoPixels / 1'000'000);
  }
  if (static_cast<double>(width * height) > static_cast<double>(file.size()) * pixels_per_byte) {
    fail("cannot read {}: {}", file.name(), kCutOff);
  }
}

void convert_to_grey(Photo& photo) {
  std::vector<std::uint8_t> grey(photo.pixels.size() / 3);
  const std::uint8_t* rgb = photo.pixels.data();
  for (std::uint8_t& value : grey) {
    value = luma(rgb[0], rgb[1], rgb[2]);
    rgb += 3;
  }
  photo.pixels = std::move(grey);
  photo.channels = 1;
}

}  // namespace tiepoint
