#include "io/png_codec.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <csetjmp>
#include <cstring>
#include <new>

#include "core/fail.h"
#include "io/bytes.h"
#include "io/jpeg_codec.h"

namespace tiepoint {
namespace {

using namespace std::string_view_literals;

/// EXIF from a chunk after the pixels, where ImageMagick puts it. libpng would unpack them first.
std::string exif_at_end(InputFile& file) {
  constexpr std::uint64_t kTail = 0x11000;  // EXIF has less than 64 KiB.
  const std::string tail = file.part(file.size() - std::min(file.size(), kTail), kTail);
  for (const std::string_view start : {"eXIfII*\0"sv, "eXIfMM\0*"sv}) {
    const std::size_t at = tail.rfind(start);
    if (at == std::string::npos || at < 4) continue;
    return tail.substr(at + 4, unsigned_at(tail, at - 4, 4, std::endian::big));
  }
  return {};
}

/// EXIF as programs stored it before PNG had a chunk for it: in a text, which may be packed, after
/// a line with its name and one with its length, in lines of hexadecimal digits.
std::string exif_in_text(const png_unknown_chunk& chunk) {
  std::string_view text(reinterpret_cast<const char*>(chunk.data), chunk.size);
  if (!text.starts_with("Raw profile type exif\0"sv) &&
      !text.starts_with("Raw profile type APP1\0"sv)) {
    return {};
  }
  text.remove_prefix(text.find('\0') + 1);
  std::string unpacked;
  if (chunk.name[0] == 'z' && !text.empty()) {
    uLongf size = 0x40000;  // EXIF has less than 64 KiB.
    unpacked.resize(size);
    uncompress(reinterpret_cast<Bytef*>(unpacked.data()), &size,
               reinterpret_cast<const Bytef*>(text.data() + 1), text.size() - 1);
    text = std::string_view(unpacked).substr(0, size);
  }
  const auto drop_to = [&](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  constexpr std::string_view kSpace = " \t\r\n";
  for (int word = 0; word < 2; ++word) {
    drop_to(text.find_first_of(kSpace, text.find_first_not_of(kSpace)));
  }
  std::string bytes;
  for (drop_to(text.find_first_not_of(kSpace)); text.size() >= 2;
       drop_to(text.find_first_not_of(kSpace, 2))) {
    std::uint8_t byte = 0;
    std::from_chars(text.begin(), text.begin() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes.starts_with(kExifPrefix) ? bytes.substr(kExifPrefix.size()) : bytes;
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
      // libpng would unpack every text and profile, to gigabytes if the file says so.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_ALWAYS,
                                  reinterpret_cast<png_const_bytep>("tEXt\0zTXt"), 2);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER,
                                  reinterpret_cast<png_const_bytep>("iTXt\0iCCP"), 2);
      png_read_info(png_, info_);
    });
    PhotoHeader header{static_cast<int>(png_get_image_width(png_, info_)),
                       static_cast<int>(png_get_image_height(png_, info_)), ""};
    const int pixel_bits = png_get_bit_depth(png_, info_) * png_get_channels(png_, info_);
    check_photo_size(file_, header.width, header.height, kDeflateBitsPerByte / pixel_bits);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) header.exif.assign(exif, exif + size);
    png_unknown_chunkp texts = nullptr;
    const int count = png_get_unknown_chunks(png_, info_, &texts);
    for (int i = 0; i < count && header.exif.empty(); ++i) header.exif = exif_in_text(texts[i]);
    return header;
  }

  Photo decode() {
    const PhotoHeader header = read_header();
    int passes = 0;
    run([&] {
      png_set_expand(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    Photo photo{header.width, header.height, png_get_channels(png_, info_), {}};
    photo.pixels = png_get_bit_depth(png_, info_) == 16
                       ? narrow_to_bytes(read_samples<std::uint16_t>(photo, passes), photo.channels)
                       : read_samples<std::uint8_t>(photo, passes);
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
    if (setjmp(png_jmpbuf(png_)) != 0) refuse_photo(file_, message_);
    calls();
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    InputFile& file = *static_cast<InputFile*>(png_get_io_ptr(png));
    if (file.read(to, count) < count) png_error(png, kCutOff);
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) == 0) return;
    // libpng makes room for a whole chunk before it reads any.
    constexpr std::uint32_t kLongestTags = 64U << 20U;
    const png_uint_32 length = png_get_uint_32(to);
    if (length > file.size()) png_error(png, kCutOff);
    if (length > kLongestTags && std::memcmp(to + 4, "IDAT", 4) != 0) {
      png_error(png, "a chunk of tags is over the limit of 64 MiB");
    }
  }

  InputFile& file_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

PhotoHeader read_png_header(InputFile& file) {
  PhotoHeader header = PngReader(file).read_header();
  if (header.exif.empty()) header.exif = exif_at_end(file);
  return header;
}

Photo decode_png(InputFile& file, int /*channels*/, int /*shrink*/) {
  return PngReader(file).decode();
}

std::string encode_png(const Photo& photo) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = photo.width;
  image.height = photo.height;
  image.format = (photo.channels >= 3 ? PNG_FORMAT_FLAG_COLOR : 0) |
                 (photo.channels % 2 == 0 ? PNG_FORMAT_FLAG_ALPHA : 0);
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
