#include "io/tiff_codec.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>

#include "io/loaded_library.h"
#include "io/tiff_tags.h"

namespace tiepoint {
namespace {

/// A file as libtiff reads it, and what went wrong.
struct Source {
  InputFile& file;
  std::uint64_t position = 0;
  bool ran_out = false;
  std::array<char, 256> message{};

  static tmsize_t read(thandle_t handle, void* to, tmsize_t count) {
    auto& self = *static_cast<Source*>(handle);
    const auto wanted = static_cast<std::size_t>(count);
    self.file.seek(self.position);
    const std::size_t got = self.file.read(to, wanted);
    self.position += got;
    if (got < wanted) self.ran_out = true;
    return static_cast<tmsize_t>(got);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    auto& self = *static_cast<Source*>(handle);
    const toff_t start = from == SEEK_CUR ? self.position : from == SEEK_END ? self.file.size() : 0;
    return self.position = start + offset;
  }
};

/// What this thread is reading.
thread_local Source* current = nullptr;

/// Before version 4.5, libtiff has one handler of errors and one of warnings for the whole process.
/// Ours pass on what is not about our files.
template <bool IsError>
struct Handler {
  static inline TIFFErrorHandler earlier = nullptr;

  static void handle(const char* part, const char* format, va_list values) {
    if (current == nullptr) {
      if (earlier != nullptr) earlier(part, format, values);
    } else if (IsError) {
      std::vsnprintf(current->message.data(), current->message.size(), format, values);
    }
  }
};

struct Libtiff {
  LoadedLibrary library{"libtiff.so.6", "libtiff.so.5"};
  TIEPOINT_LOADED(set_error_handler, TIFFSetErrorHandler);
  TIEPOINT_LOADED(set_warning_handler, TIFFSetWarningHandler);
  TIEPOINT_LOADED(open, TIFFClientOpen);
  TIEPOINT_LOADED(close, TIFFClose);
  TIEPOINT_LOADED(get, TIFFGetFieldDefaulted);
  TIEPOINT_LOADED(is_tiled, TIFFIsTiled);
  TIEPOINT_LOADED(strip_count, TIFFNumberOfStrips);
  TIEPOINT_LOADED(tile_count, TIFFNumberOfTiles);
  TIEPOINT_LOADED(read_strip, TIFFReadEncodedStrip);
  TIEPOINT_LOADED(read_tile, TIFFReadEncodedTile);
  TIEPOINT_LOADED(read_rgba, TIFFReadRGBAImageOriented);

  Libtiff() {
    if (!library.is_usable()) return;
    Handler<true>::earlier = set_error_handler(Handler<true>::handle);
    Handler<false>::earlier = set_warning_handler(Handler<false>::handle);
  }
};

const Libtiff& libtiff_for(const InputFile& file) {
  static const Libtiff loaded;
  if (!loaded.library.is_usable()) {
    refuse_photo(file, "TIFF needs libtiff; install it (apt install libtiff6)");
  }
  return loaded;
}

template <class T>
T stored(const std::uint8_t* row, std::size_t i) {
  T value;
  std::memcpy(&value, row + i * sizeof(T), sizeof(T));
  return value;
}

/// Sample `i` of a row of 9 to 15 `bits` for each, which is followed by two bytes or more.
std::uint16_t packed(const std::uint8_t* row, std::size_t i, unsigned bits) {
  const std::uint8_t* at = row + i * bits / 8;
  const unsigned window = at[0] * 0x10000U + at[1] * 0x100U + at[2];
  return window >> (24 - bits - i * bits % 8) & ((1U << bits) - 1);
}

/// Onto 16 bits: from 0 to 1, or further as far as all but one value in 10,000 reach.
std::vector<std::uint16_t> quantize(std::span<const float> values, int channels) {
  const auto is_alpha = [&](std::size_t i) { return channels % 2 == 0 && (i + 1) % channels == 0; };
  std::vector<float> colors;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_alpha(i) && std::isfinite(values[i])) colors.push_back(values[i]);
  }
  const auto ranked = [&](std::size_t rank) -> double {
    std::ranges::nth_element(colors, colors.begin() + static_cast<std::ptrdiff_t>(rank));
    return colors[rank];
  };
  const std::size_t spared = colors.size() / 10'000;
  const double low = colors.empty() ? 0 : std::min(0.0, ranked(spared));
  const double high = colors.empty() ? 1 : std::max(1.0, ranked(colors.size() - 1 - spared));
  std::vector<std::uint16_t> samples(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double share = is_alpha(i) ? values[i] : (values[i] - low) / (high - low);
    samples[i] = share > 0 ? std::lrint(std::min(share, 1.0) * 0xffff) : 0;
  }
  return samples;
}

class TiffReader {
 public:
  explicit TiffReader(InputFile& file)
      : source_{file}, lib_(libtiff_for(file)), tiff_(nullptr, lib_.close) {
    current = &source_;
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;
  ~TiffReader() {
    tiff_.reset();
    current = nullptr;
  }

  /// The size, without pixels.
  Photo open() {
    const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; };
    const auto close = [](thandle_t) { return 0; };
    const auto size = [](thandle_t self) -> toff_t {
      return static_cast<Source*>(self)->file.size();
    };
    tiff_.reset(lib_.open("TIFF", "rm", &source_, Source::read, write, Source::seek, close, size,
                          nullptr, nullptr));
    if (!tiff_) refuse();
    const auto width = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    const auto height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    check_photo_size(source_.file, width, height, std::numeric_limits<double>::infinity());
    check_length();
    const auto bits = static_cast<int>(std::min(
        std::int64_t{field(TIFFTAG_BITSPERSAMPLE)} * field(TIFFTAG_SAMPLESPERPIXEL), 1L << 30U));
    check_photo_packing(source_.file, width, height, bits);
    if (lib_.is_tiled(tiff_.get()) != 0) {
      check_photo_packing(source_.file, field<std::uint32_t>(TIFFTAG_TILEWIDTH),
                          field<std::uint32_t>(TIFFTAG_TILELENGTH), bits);
    }
    return {static_cast<int>(width), static_cast<int>(height), 0, {}};
  }

  Photo decode() {
    Photo photo = open();
    const int meaning = field(TIFFTAG_PHOTOMETRIC);
    const int colors = meaning == PHOTOMETRIC_RGB ? 3 : 1;
    const bool is_plain = meaning <= PHOTOMETRIC_RGB && field(TIFFTAG_BITSPERSAMPLE) >= 8 &&
                          field(TIFFTAG_SAMPLESPERPIXEL) >= colors;
    if (!is_plain) return read_rendered(photo);
    photo.channels = colors + (has_alpha() && field(TIFFTAG_SAMPLESPERPIXEL) > colors ? 1 : 0);
    photo.pixels = read_plain(photo);
    if (meaning == PHOTOMETRIC_MINISWHITE) {
      for (std::size_t i = 0; i < photo.pixels.size(); i += photo.channels) photo.pixels[i] ^= 255U;
    }
    return photo;
  }

 private:
  template <class T = std::uint16_t>
  [[nodiscard]] T field(std::uint32_t tag) const {
    T value{};
    lib_.get(tiff_.get(), tag, &value);
    return value;
  }

  [[noreturn]] void refuse() const {
    const char* said =
        source_.message[0] != 0 ? source_.message.data() : "its TIFF data is corrupt";
    refuse_photo(source_.file, source_.ran_out ? kCutOff : said);
  }

  void check_length() const {
    const auto* starts = field<const std::uint64_t*>(TIFFTAG_STRIPOFFSETS);
    const auto* lengths = field<const std::uint64_t*>(TIFFTAG_STRIPBYTECOUNTS);
    if (starts == nullptr || lengths == nullptr) refuse();
    const auto count_blocks = lib_.is_tiled(tiff_.get()) != 0 ? lib_.tile_count : lib_.strip_count;
    for (std::uint32_t i = 0, count = count_blocks(tiff_.get()); i < count; ++i) {
      if (starts[i] + lengths[i] > source_.file.size()) refuse_photo(source_.file, kCutOff);
    }
  }

  /// A further sample may as well be infrared.
  [[nodiscard]] bool has_alpha() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    lib_.get(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count > 0 && kinds != nullptr && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  }

  /// Palettes, inks, YCbCr and samples under a byte, as libtiff shows them.
  Photo read_rendered(Photo photo) {
    static_assert(std::endian::native == std::endian::little);
    photo.channels = 4;
    const std::size_t count = static_cast<std::size_t>(photo.width) * photo.height;
    const auto rgba = std::make_unique_for_overwrite<std::uint32_t[]>(count);
    // Asked for the file's own orientation, it leaves the pixels as they are stored.
    if (lib_.read_rgba(tiff_.get(), photo.width, photo.height, rgba.get(),
                       field(TIFFTAG_ORIENTATION), 1) == 0) {
      refuse();
    }
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(rgba.get());
    photo.pixels.assign(bytes, bytes + 4 * count);
    return photo;
  }

  /// Grey or RGB, of which libtiff would show only the high byte.
  std::vector<std::uint8_t> read_plain(const Photo& shape) {
    const unsigned bits = field(TIFFTAG_BITSPERSAMPLE);
    const int format = field(TIFFTAG_SAMPLEFORMAT);
    const bool is_float = format == SAMPLEFORMAT_IEEEFP;
    const unsigned sign = format == SAMPLEFORMAT_INT && bits <= 16 ? 1U << (bits - 1) : 0;
    if (bits == 8) {
      return read_samples<std::uint8_t>(shape, [sign](auto row, auto i) { return row[i] ^ sign; });
    }
    if (bits <= 16 && !is_float) {
      const auto sample = [=](auto row, auto i) {
        return (bits == 16 ? stored<std::uint16_t>(row, i) : packed(row, i, bits)) ^ sign;
      };
      return narrow_to_bytes(read_samples<std::uint16_t>(shape, sample), shape.channels,
                             static_cast<int>((1U << bits) - 1));
    }
    if (bits != 32)
      refuse_photo(source_.file, "such samples are not supported; save it in 16 bits");
    const auto sample = [=](auto row, auto i) -> float {
      if (is_float) return stored<float>(row, i);
      if (format == SAMPLEFORMAT_INT) return stored<std::int32_t>(row, i);
      return stored<std::uint32_t>(row, i);
    };
    return narrow_to_bytes(quantize(read_samples<float>(shape, sample), shape.channels),
                           shape.channels);
  }

  /// Joins the strips or tiles of all planes. `sample(row, i)` reads one from a row of theirs.
  template <class T, class Sample>
  std::vector<T> read_samples(const Photo& shape, const Sample& sample) {
    const bool is_tiled = lib_.is_tiled(tiff_.get()) != 0;
    const bool has_planes = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const std::size_t width = shape.width, height = shape.height, channels = shape.channels;
    const std::size_t across = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
    const std::size_t down = std::min<std::size_t>(
        height, field<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP));
    const std::size_t step = has_planes ? 1 : field(TIFFTAG_SAMPLESPERPIXEL);
    const std::size_t kept = has_planes ? 1 : channels;
    check_photo_size(source_.file, across * ((step + 3) / 4), down,
                     std::numeric_limits<double>::infinity());
    const std::size_t stride = (across * step * field(TIFFTAG_BITSPERSAMPLE) + 7) / 8;
    const auto block = std::make_unique_for_overwrite<std::uint8_t[]>(stride * down + 2);
    const auto read_block = is_tiled ? lib_.read_tile : lib_.read_strip;

    std::vector<T> samples;
    samples.reserve(width * height * channels);
    std::uint32_t next = 0;
    const auto add_block = [&](std::size_t plane, std::size_t top, std::size_t left) {
      const std::size_t rows = std::min(down, height - top),
                        columns = std::min(across, width - left);
      if (read_block(tiff_.get(), next++, block.get(), static_cast<tmsize_t>(stride * down)) <
          static_cast<tmsize_t>(stride * rows)) {
        refuse();
      }
      // Growing block by block, a header that lies costs no memory.
      if (plane == 0) samples.resize((top + rows) * width * channels);
      for (std::size_t y = 0; y < rows; ++y) {
        const std::uint8_t* row = &block[y * stride];
        T* to = &samples[((top + y) * width + left) * channels + plane];
        for (std::size_t c = 0; c < kept; ++c) {
          for (std::size_t x = 0; x < columns; ++x)
            to[x * channels + c] = sample(row, x * step + c);
        }
      }
    };
    for (std::size_t plane = 0; plane < channels; plane += kept) {
      for (std::size_t top = 0; top < height; top += down) {
        for (std::size_t left = 0; left < width; left += across) add_block(plane, top, left);
      }
    }
    return samples;
  }

  Source source_;
  const Libtiff& lib_;
  std::unique_ptr<TIFF, decltype(Libtiff::close)> tiff_;
};

}  // namespace

PhotoHeader read_tiff_header(InputFile& file) {
  const Photo shape = TiffReader(file).open();
  return {shape.width, shape.height, exif_of_tiff(file)};
}

Photo decode_tiff(InputFile& file, int /*channels*/, int /*shrink*/) {
  return TiffReader(file).decode();
}

}  // namespace tiepoint
