#include "io/png_codec.h"

#include <png.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <new>

#include "core/fail.h"

namespace tiepoint {
namespace {

/// Data from 10- to 14-bit sensors fills only a part of the 16-bit scale, and is stretched.
std::vector<std::uint8_t> narrow_to_bytes(const std::vector<std::uint16_t>& samples) {
  constexpr int kFull = 0xffff;
  auto [low, high] = std::ranges::minmax(samples);
  if (high == low || high - low >= kFull / 4) {
    low = 0;
    high = kFull;
  }
  const double scale = 255.0 / (high - low);
  std::vector<std::uint8_t> bytes(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(static_cast<int>((samples[i] - low) * scale * 2 + 1) / 2);
  }
  return bytes;
}

class PngReader {
 public:
  explicit PngReader(InputFile& file)
      : file_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  PhotoHeader read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    run([&] {
      png_set_read_fn(png_, &file_, on_read);
      png_read_info(png_, info_);
    });
    PhotoHeader header{static_cast<int>(png_get_image_width(png_, info_)),
                       static_cast<int>(png_get_image_height(png_, info_)), ""};
    constexpr double kBitsPerByte = 8 * 1032;  // The most that deflate can pack.
    const int pixel_bits = png_get_bit_depth(png_, info_) * png_get_channels(png_, info_);
    check_photo_size(file_, header.width, header.height, kBitsPerByte / pixel_bits);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) header.exif.assign(exif, exif + size);
    return header;
  }

  Photo decode(int channels) {
    const PhotoHeader header = read_header();
    int passes = 0;
    run([&] {
      png_set_expand(png_);
      png_set_strip_alpha(png_);
      if (channels == 3) png_set_gray_to_rgb(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    Photo photo{header.width, header.height, png_get_channels(png_, info_), {}};
    photo.pixels = png_get_bit_depth(png_, info_) == 16
                       ? narrow_to_bytes(read_samples<std::uint16_t>(photo, passes))
                       : read_samples<std::uint8_t>(photo, passes);
    if (photo.channels > channels) convert_to_grey(photo);
    return photo;
  }

 private:
  template <class Sample>
  std::vector<Sample> read_samples(const Photo& shape, int passes) {
    const auto stride = static_cast<std::size_t>(shape.width) * shape.channels;
    std::vector<Sample> samples;
    samples.reserve(stride * shape.height);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < shape.height; ++y) {
        // Growing row by row, a header that lies costs no memory.
        if (pass == 0) samples.resize(samples.size() + stride);
        run([&] {
          png_read_row(png_, reinterpret_cast<png_bytep>(&samples[y * stride]), nullptr);
        });
      }
    }
    return samples;
  }

  /// An error leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <class Calls>
  void run(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) fail("cannot read {}: {}", file_.name(), message_);
    calls();
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    if (static_cast<InputFile*>(png_get_io_ptr(png))->read(to, count) < count) {
      png_error(png, kCutOff);
    }
  }

  InputFile& file_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

PhotoHeader read_png_header(InputFile& file) { return PngReader(file).read_header(); }

Photo decode_png(InputFile& file, int channels, int /*shrink*/) {
  return PngReader(file).decode(channels);
}

std::string encode_png(const Photo& photo) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = photo.width;
  image.height = photo.height;
  image.format = photo.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, photo.pixels.data(), 0, nullptr) ==
      0) {
    fail("cannot encode a PNG: {}", image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace tiepoint
