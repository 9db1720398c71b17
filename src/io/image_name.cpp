#include "io/image_name.h"

#include <algorithm>

#include "core/limits.h"
#include "io/text_reader.h"

namespace tiepoint {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// A dot and three or four letters.
bool has_any_ending(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const std::string_view last = name.substr(name.size() - min<std::size_t>(name.size(), 5));
  const std::size_t dot = last.rfind('.');
  return dot != kNowhere && last.size() - dot > 3 &&
         std::ranges::all_of(last.substr(dot + 1), is_letter);
}

}  // namespace

bool has_ending(std::string_view name, std::initializer_list<std::string_view> endings) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; };
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return std::ranges::ends_with(name, ending, {}, lower);
  });
}

bool has_jpeg_ending(std::string_view name) { return has_ending(name, {".jpg", ".jpeg"}); }

bool has_photo_ending(std::string_view name) {
  return has_jpeg_ending(name) ||
         has_ending(name, {".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif",
                           ".bmp", ".pbm", ".pgm", ".ppm", ".pnm"});
}

std::optional<std::string> fault_of_name(std::string_view name) {
  if (name.empty() || name.find('\0') != kNowhere) return "an image's name is empty or holds a NUL";
  if (name.size() <= kMaxNameBytes) return std::nullopt;
  return fmt::format("the name {} is over the limit of {} bytes", TextReader::quoted(name),
                     kMaxNameBytes);
}

std::string_view name_before_comment(std::string_view line) {
  if (line.starts_with('#') && (!has_any_ending(line) || is_blank(line[1]))) return {};
  for (std::size_t at = line.find('#', 1); at != kNowhere; at = line.find('#', at + 1)) {
    if (!is_blank(line[at - 1])) continue;
    if (const auto name = trimmed(line.substr(0, at)); has_photo_ending(name)) return name;
  }
  return line;
}

bool reads_as_name(std::string_view rest) {
  if (name_before_comment(rest).empty()) return false;
  if (has_any_ending(name_before_comment(rest))) return true;
  for (int field = 0; field < 3; ++field) {
    if (!parse_number<double>(split_off_word(rest))) return true;
  }
  return false;
}

std::optional<std::pair<std::uint32_t, std::uint32_t>> parse_pair(std::string_view line,
                                                                  const FindImage& find) {
  // Calls `take(image, rest)` for each name that the text opens with.
  const auto for_each_name = [&](std::string_view text, const auto& take) {
    for (std::size_t end = 1; end <= min(text.size(), kMaxNameBytes); ++end) {
      if (end < text.size() && !is_blank(text[end])) continue;
      if (const auto image = find(text.substr(0, end))) take(*image, trimmed(text.substr(end)));
    }
  };
  std::optional<std::pair<std::uint32_t, std::uint32_t>> pair;
  std::size_t least_left = kNowhere;
  for_each_name(trimmed(line), [&](std::uint32_t first, std::string_view rest) {
    for_each_name(rest, [&](std::uint32_t second, std::string_view left) {
      if (left.size() >= least_left) return;
      least_left = left.size();
      pair = {first, second};
    });
  });
  return pair;
}

}  // namespace tiepoint
