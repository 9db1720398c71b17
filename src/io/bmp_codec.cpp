#include "io/bmp_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>

#include "io/bytes.h"

namespace tiepoint {
namespace {

constexpr std::size_t kFileHeader = 14;
constexpr std::size_t kOldHeader = 12;  ///< OS/2's, with short sizes and three bytes a colour.

enum Packing : std::uint8_t { kPlain = 0, kRuns8 = 1, kRuns4 = 2, kFields = 3, kAlphaFields = 6 };

struct Layout {
  int width = 0;
  int height = 0;
  bool is_top_down = false;
  unsigned bits = 0;
  bool has_runs = false;
  std::size_t start = 0;
  std::array<std::uint32_t, 4> fields{0xff0000, 0xff00, 0xff, 0};  ///< Red, green, blue, alpha.
  std::array<std::array<std::uint8_t, 3>, 256> palette{};

  [[nodiscard]] std::size_t row_bytes() const { return (std::size_t{bits} * width + 7) / 8; }
  [[nodiscard]] std::size_t stride() const { return (row_bytes() + 3) / 4 * 4; }
  [[nodiscard]] std::size_t least_bytes() const {
    return has_runs ? 0 : stride() * (height - 1) + row_bytes();
  }
  [[nodiscard]] std::size_t most_bytes() const {
    return has_runs ? 4 * (std::size_t{2} + width) * height + (1U << 16U) : least_bytes();
  }
};

Layout read_layout(InputFile& file) {
  const std::string head = file.head(2048);
  const auto number = [&](std::size_t at, int bytes) { return unsigned_at(head, at, bytes); };
  const std::size_t header_bytes = number(kFileHeader, 4);
  if (head.size() < kFileHeader + header_bytes) refuse_photo(file, kCutOff);
  const bool is_old = header_bytes == kOldHeader;
  const std::int64_t width = static_cast<std::int32_t>(number(18, is_old ? 2 : 4));
  const std::int64_t height = static_cast<std::int32_t>(is_old ? number(20, 2) : number(22, 4));
  check_photo_size(file, width, std::abs(height), std::numeric_limits<double>::infinity());

  const auto bits = static_cast<unsigned>(number(is_old ? 24 : 28, 2));
  const std::uint64_t packing = is_old ? 0 : number(30, 4);
  const bool has_runs = (packing == kRuns8 && bits == 8) || (packing == kRuns4 && bits == 4);
  const bool has_fields = (packing == kFields || packing == kAlphaFields) && bits >= 16;
  if ((packing != kPlain && !has_runs && !has_fields) ||
      (bits != 24 && !std::has_single_bit(bits)) || bits > 32) {
    refuse_photo(file, "this kind of BMP is not supported; convert it to PNG");
  }
  Layout layout{static_cast<int>(width),
                static_cast<int>(std::abs(height)),
                height < 0,
                bits,
                has_runs,
                number(10, 4)};
  if (layout.start + layout.least_bytes() > file.size()) refuse_photo(file, kCutOff);
  if (has_runs) check_photo_packing(file, width, layout.height, 64);  // 255 pixels in two bytes.
  if (has_fields) {
    const int count = packing == kAlphaFields || header_bytes >= 56 ? 4 : 3;
    for (int i = 0; i < count; ++i) layout.fields[i] = number(54 + 4 * i, 4);
  } else if (bits == 16) {
    layout.fields = {0x7c00, 0x3e0, 0x1f, 0};
  }
  for (std::size_t i = 0; i < 3 * layout.palette.size(); ++i) {
    layout.palette[i / 3][2 - i % 3] =
        number(kFileHeader + header_bytes + i / 3 * (is_old ? 3 : 4) + i % 3, 1);
  }
  return layout;
}

/// Pixel `x` of a row that has 8 `bits` or fewer for each.
std::uint8_t index_at(std::string_view row, std::size_t x, unsigned bits) {
  return unsigned_at(row, x * bits / 8, 1) >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
}

/// Rows of one byte a pixel, without padding.
std::string expand_runs(const InputFile& file, const Layout& layout, std::string_view data) {
  const auto take = [&](std::size_t count) {
    if (data.size() < count) refuse_photo(file, kCutOff);
    const std::string_view taken = data.substr(0, count);
    data.remove_prefix(count);
    return taken;
  };
  const std::size_t width = layout.width, height = layout.height;
  std::string rows;
  std::size_t x = 0;
  for (std::size_t y = 0; y < height;) {
    const std::string_view code = take(2);
    const std::size_t run = unsigned_at(code, 0, 1), escape = unsigned_at(code, 1, 1);
    if (run > 0 || escape > 2) {  // One byte over and over, or so many pixels as they are.
      const std::size_t count = run > 0 ? run : escape;
      const std::string_view source =
          run > 0 ? code.substr(1) : take((count * layout.bits + 15) / 16 * 2);
      rows.resize((y + 1) * width);
      for (std::size_t i = 0; i < count && x < width; ++i, ++x) {
        rows[y * width + x] =
            static_cast<char>(index_at(source, run > 0 ? i % (8 / layout.bits) : i, layout.bits));
      }
    } else if (escape == 2) {  // A leap.
      const std::string_view leap = take(2);
      x += unsigned_at(leap, 0, 1);
      y += unsigned_at(leap, 1, 1);
    } else {  // The end of a row, or of all.
      x = 0;
      y = escape == 0 ? y + 1 : height;
    }
  }
  rows.resize(width * height);
  return rows;
}

void convert_row(const Layout& layout, std::string_view row, int channels, std::uint8_t* to) {
  const std::size_t width = layout.width;
  if (layout.bits <= 8) {
    const unsigned bits = layout.has_runs ? 8 : layout.bits;
    for (std::size_t x = 0; x < width; ++x) {
      std::ranges::copy(layout.palette[index_at(row, x, bits)], to + 3 * x);
    }
    return;
  }
  const int bytes = static_cast<int>(layout.bits / 8);
  for (int c = 0; c < channels; ++c) {
    const std::uint32_t field = layout.fields[c];
    if (field == 0) continue;
    const int shift = std::countr_zero(field);
    const std::uint64_t most = field >> shift;
    if (most == 255 && shift % 8 == 0 && shift / 8 < bytes) {
      for (std::size_t x = 0; x < width; ++x) to[x * channels + c] = row[x * bytes + shift / 8];
      continue;
    }
    for (std::size_t x = 0; x < width; ++x) {
      const std::uint64_t value = (unsigned_at(row, x * bytes, bytes) & field) >> shift;
      to[x * channels + c] = (value * 255 + most / 2) / most;
    }
  }
}

}  // namespace

bool is_bmp(InputFile& file) {
  const std::uint64_t header_bytes = unsigned_at(file.head(kFileHeader + 4), kFileHeader, 4);
  return header_bytes == kOldHeader || (header_bytes >= 40 && header_bytes <= 124);
}

PhotoHeader read_bmp_header(InputFile& file) {
  const Layout layout = read_layout(file);
  return {layout.width, layout.height, ""};
}

Photo decode_bmp(InputFile& file, int /*channels*/, int /*shrink*/) {
  const Layout layout = read_layout(file);
  std::string rows = file.part(layout.start, layout.most_bytes());
  if (rows.size() < layout.least_bytes()) refuse_photo(file, kCutOff);
  if (layout.has_runs) rows = expand_runs(file, layout, rows);
  const std::size_t stride = layout.has_runs ? layout.width : layout.stride();
  Photo photo{layout.width, layout.height, layout.fields[3] != 0 ? 4 : 3, {}};
  const std::size_t length = static_cast<std::size_t>(photo.width) * photo.channels;
  photo.pixels.resize(length * photo.height);
  for (int y = 0; y < photo.height; ++y) {
    convert_row(layout, std::string_view(rows).substr(y * stride), photo.channels,
                &photo.pixels[(layout.is_top_down ? y : photo.height - 1 - y) * length]);
  }
  return photo;
}

}  // namespace tiepoint
