#include "io/codec.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "core/fail.h"
#include "core/luma.h"
#include "io/bmp_codec.h"
#include "io/exif.h"
#include "io/heif_codec.h"
#include "io/jpeg_codec.h"
#include "io/png_codec.h"
#include "io/pnm_codec.h"
#include "io/tiff_codec.h"
#include "io/tiff_tags.h"
#include "io/webp_codec.h"

namespace tiepoint {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset = 0;
  std::string_view bytes;
  Codec codec;
  bool (*confirms)(InputFile& file) = nullptr;  ///< Where those bytes prove too little.
};

constexpr Codec kTiff{"TIFF", read_tiff_header, decode_tiff};
constexpr Codec kHeic{"HEIC", read_heif_header, decode_heif};
constexpr Codec kRaw{"camera RAW"};

constexpr std::array kSignatures{
    Signature{0, "\xff\xd8\xff", {"JPEG", read_jpeg_header, decode_jpeg}},
    Signature{0, "\x89PNG\r\n\x1a\n", {"PNG", read_png_header, decode_png}},
    Signature{0, "II*\0"sv, kRaw, is_camera_raw},
    Signature{0, "MM\0*"sv, kRaw, is_camera_raw},
    Signature{0, "II*\0"sv, kTiff},
    Signature{0, "MM\0*"sv, kTiff},
    Signature{0, "II+\0"sv, kTiff},
    Signature{0, "MM\0+"sv, kTiff},
    Signature{0, "IIRO", kRaw},
    Signature{0, "IIU\0"sv, kRaw},
    Signature{0, "FUJIFILMCCD-RAW", kRaw},
    Signature{4, "ftypcrx", kRaw},
    Signature{4, "ftyphei", kHeic},
    Signature{4, "ftypmif1", kHeic},
    Signature{4, "ftypavif", {"AVIF", read_heif_header, decode_heif}},
    Signature{8, "WEBP", {"WebP", read_webp_header, decode_webp}},
    Signature{0, "BM", {"BMP", read_bmp_header, decode_bmp}, is_bmp},
    Signature{0, "P", {"PNM", read_pnm_header, decode_pnm}, is_pnm},
    Signature{0, "GIF8", {"GIF"}},
    Signature{0, "v/1\x01", {"OpenEXR"}},
    Signature{0, "\xff\x0a", {"JPEG XL"}},
    Signature{4, "JXL ", {"JPEG XL"}},
    Signature{4, "jP  ", {"JPEG 2000"}},
};

template <int From, int To>
void convert_pixels(const Photo& source, PhotoAndAlpha& result) {
  const std::size_t count = source.pixels.size() / From;
  result.photo = {source.width, source.height, To, std::vector<std::uint8_t>(count * To)};
  if (From % 2 == 0)
    result.alpha = {source.width, source.height, 1, std::vector<std::uint8_t>(count)};
  const std::uint8_t* from = source.pixels.data();
  std::uint8_t* to = result.photo.pixels.data();
  std::uint8_t* alpha = result.alpha.pixels.data();
  for (std::size_t i = 0; i < count; ++i, from += From, to += To) {
    if constexpr (From < 3) {
      std::fill_n(to, To, from[0]);
    } else if constexpr (To == 3) {
      std::copy_n(from, 3, to);
    } else {
      to[0] = luma(from[0], from[1], from[2]);
    }
    if constexpr (From % 2 == 0) alpha[i] = from[From - 1];
  }
}

template <int To>
constexpr std::array kConversions{convert_pixels<1, To>, convert_pixels<2, To>,
                                  convert_pixels<3, To>, convert_pixels<4, To>};

/// The least and the greatest colour sample that shows, but for one in 10,000 at each end.
std::pair<int, int> range_of(std::span<const std::uint16_t> samples, int channels) {
  const int colors = channels < 3 ? 1 : 3;
  std::vector<std::uint32_t> up_to(0x10000);
  for (std::size_t i = 0; i < samples.size(); i += channels) {
    if (channels > colors && samples[i + colors] == 0) continue;
    for (int c = 0; c < colors; ++c) ++up_to[samples[i + c]];
  }
  std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
  const std::uint32_t spared = up_to.back() / 10'000;
  return {std::ranges::upper_bound(up_to, spared) - up_to.begin(),
          std::ranges::lower_bound(up_to, up_to.back() - spared) - up_to.begin()};
}

std::vector<std::uint8_t> ramp(int low, int high) {
  std::vector<std::uint8_t> bytes(0x10000, 255);
  for (int value = 0; value < high; ++value) {
    bytes[value] = (std::max(value - low, 0) * 255 + (high - low) / 2) / (high - low);
  }
  return bytes;
}

}  // namespace

int PhotoHeader::orientation() const {
  const double tag = is_upright ? 1 : Exif(exif).positive(EXIF_TAG_ORIENTATION).value_or(1);
  return tag >= 1 && tag <= 8 ? static_cast<int>(tag) : 1;
}

const Codec* recognize_codec(InputFile& file) {
  constexpr std::size_t kLongest = 16;
  std::string head = file.head(kLongest);
  head.resize(kLongest, ' ');
  for (const auto& [offset, bytes, codec, confirms] : kSignatures) {
    if (head.compare(offset, bytes.size(), bytes) != 0) continue;
    if (confirms == nullptr || confirms(file)) return &codec;
  }
  return nullptr;
}

const Codec& codec_for(InputFile& file) {
  if (file.size() == 0) refuse_photo(file, "the file is empty");
  const Codec* codec = recognize_codec(file);
  if (codec == nullptr) refuse_photo(file, fmt::format("it is not a {} image", kPhotoFormats));
  if (codec->decode == nullptr) {
    refuse_photo(file, fmt::format("{} images are not supported; convert it to JPEG, PNG or TIFF",
                                   codec->name));
  }
  return *codec;
}

PhotoHeader read_photo_header(const std::filesystem::path& path) {
  InputFile file(path);
  return codec_for(file).read_header(file);
}

PhotoAndAlpha decode_photo(const std::filesystem::path& path, int channels, int shrink) {
  InputFile file(path);
  Photo decoded = codec_for(file).decode(file, channels, shrink);
  if (decoded.channels == channels) return {std::move(decoded), {}};
  PhotoAndAlpha result;
  (channels == 1 ? kConversions<1> : kConversions<3>).at(decoded.channels - 1)(decoded, result);
  const auto& alpha = result.alpha.pixels;
  if (std::ranges::adjacent_find(alpha, std::not_equal_to()) == alpha.end()) result.alpha = {};
  return result;
}

void refuse_photo(const InputFile& file, std::string_view cause) {
  fail("cannot read {}: {}", file.name(), cause);
}

void check_photo_size(const InputFile& file, std::int64_t width, std::int64_t height,
                      double pixels_per_byte) {
  if (width < 1 || height < 1) refuse_photo(file, "it has no pixels");
  const double pixels = static_cast<double>(width) * static_cast<double>(height);
  if (pixels > kMaxPhotoPixels) {
    refuse_photo(file, fmt::format("{} x {} is over the limit of {} megapixels; scale it down",
                                   width, height, kMaxPhotoPixels / 1'000'000));
  }
  if (pixels > static_cast<double>(file.size()) * pixels_per_byte) refuse_photo(file, kCutOff);
}

void check_photo_packing(const InputFile& file, std::int64_t width, std::int64_t height, int bits) {
  check_photo_size(file, width, height, std::numeric_limits<double>::infinity());
  constexpr double kHarmlessBits = 1U << 29U;  // The grey mask of a photo of 67 megapixels.
  const auto pixels = static_cast<double>(width * height);
  if (pixels * std::max(bits, 8) > kHarmlessBits &&
      pixels * bits > static_cast<double>(file.size()) * kDeflateBitsPerByte) {
    refuse_photo(file, fmt::format("{} bytes are too few for {} x {} pixels; if it is a mask, or "
                                   "nearly blank, save it as PNG",
                                   file.size(), width, height));
  }
}

std::vector<std::uint8_t> narrow_to_bytes(std::span<const std::uint16_t> samples, int channels,
                                          int white) {
  const auto [low, high] = range_of(samples, channels);
  const std::vector<std::uint8_t> plain = ramp(0, white);
  const std::vector<std::uint8_t> table =
      low < high && high - low < white / 4 ? ramp(low, high) : plain;
  std::vector<std::uint8_t> bytes(samples.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = table[samples[i]];
  if (channels % 2 == 0) {
    for (std::size_t i = channels - 1; i < bytes.size(); i += channels)
      bytes[i] = plain[samples[i]];
  }
  return bytes;
}

}  // namespace tiepoint
