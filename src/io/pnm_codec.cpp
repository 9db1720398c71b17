#include "io/pnm_codec.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace tiepoint {
namespace {

constexpr std::size_t kLongestHeader = 4096;
constexpr std::string_view kSpace = " \t\n\v\f\r";

/// Takes the next number off the text, after any space and comments. It has `digits` at most.
std::optional<std::uint32_t> take_number(std::string_view& text, std::size_t digits = 10) {
  const auto drop_to = [&](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  for (drop_to(text.find_first_not_of(kSpace)); text.starts_with('#');
       drop_to(text.find_first_not_of(kSpace))) {
    drop_to(text.find_first_of("\r\n"));
  }
  std::uint32_t value = 0;
  const std::string_view word = text.substr(0, digits);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc()) return std::nullopt;
  drop_to(end - text.data());
  return value;
}

struct Layout {
  bool is_text = false;
  bool is_bits = false;  ///< In which 1 is black.
  int channels = 1;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t white = 1;
  std::size_t start = 0;

  [[nodiscard]] std::size_t samples() const { return std::size_t{width} * height * channels; }
  [[nodiscard]] std::size_t bit_stride() const { return (std::size_t{width} + 7) / 8; }
  [[nodiscard]] std::size_t least_bytes() const {
    if (is_text) return samples();
    return is_bits ? bit_stride() * height : samples() * (white > 255 ? 2 : 1);
  }
  /// With room for blanks and comments.
  [[nodiscard]] std::size_t most_bytes() const {
    return is_text ? 32 * samples() + (1U << 20U) : least_bytes();
  }
};

std::optional<Layout> parse_layout(InputFile& file) {
  const std::string head = file.head(kLongestHeader);
  if (head.size() < 3 || head[1] < '1' || head[1] > '6') return std::nullopt;
  const int kind = head[1] - '1';
  std::string_view text = std::string_view(head).substr(2);
  if (!kSpace.contains(text[0]) && text[0] != '#') return std::nullopt;
  Layout layout{kind < 3, kind % 3 == 0, kind % 3 == 2 ? 3 : 1};
  const auto width = take_number(text);
  const auto height = take_number(text);
  const auto white = layout.is_bits ? 1 : take_number(text).value_or(0);
  if (!width || !height || white < 1 || white > 0xffff) return std::nullopt;
  if (!text.empty() && !kSpace.contains(text[0])) return std::nullopt;
  layout.width = *width;
  layout.height = *height;
  layout.white = white;
  layout.start = head.size() - text.size() + 1;
  return layout;
}

Layout read_layout(InputFile& file) {
  const Layout layout = parse_layout(file).value_or(Layout{});
  check_photo_size(file, layout.width, layout.height, 8);
  if (layout.start + layout.least_bytes() > file.size()) refuse_photo(file, kCutOff);
  return layout;
}

std::vector<std::uint16_t> parse_samples(const InputFile& file, const Layout& layout,
                                         std::string_view data) {
  std::vector<std::uint16_t> samples(layout.samples());
  const auto byte = [&](std::size_t i) -> unsigned { return static_cast<std::uint8_t>(data[i]); };
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::uint32_t value = 0;
    if (layout.is_text) {
      const auto number = take_number(data, layout.is_bits ? 1 : 10);
      if (!number) refuse_photo(file, data.empty() ? kCutOff : "a pixel is not a number");
      value = *number;
    } else if (layout.is_bits) {
      const std::size_t x = i % layout.width;
      value = byte(i / layout.width * layout.bit_stride() + x / 8) >> (7 - x % 8) & 1U;
    } else {
      value = layout.white > 255 ? byte(2 * i) << 8U | byte(2 * i + 1) : byte(i);
    }
    value = std::min(value, layout.white);
    samples[i] = layout.is_bits ? 1 - value : value;
  }
  return samples;
}

}  // namespace

bool is_pnm(InputFile& file) { return parse_layout(file).has_value(); }

PhotoHeader read_pnm_header(InputFile& file) {
  const Layout layout = read_layout(file);
  return {static_cast<int>(layout.width), static_cast<int>(layout.height), ""};
}

Photo decode_pnm(InputFile& file, int /*channels*/, int /*shrink*/) {
  const Layout layout = read_layout(file);
  Photo photo{static_cast<int>(layout.width), static_cast<int>(layout.height), layout.channels, {}};
  const std::string data = file.part(layout.start, layout.most_bytes());
  if (data.size() < layout.least_bytes()) refuse_photo(file, kCutOff);
  if (!layout.is_text && layout.white == 255) {
    photo.pixels.assign(data.begin(), data.end());
    return photo;
  }
  const std::vector<std::uint16_t> samples = parse_samples(file, layout, data);
  if (layout.white > 255) {
    photo.pixels = narrow_to_bytes(samples, layout.channels, static_cast<int>(layout.white));
  } else {
    photo.pixels.reserve(samples.size());
    for (const unsigned sample : samples) {
      photo.pixels.push_back((sample * 255 + layout.white / 2) / layout.white);
    }
  }
  return photo;
}

}  // namespace tiepoint
