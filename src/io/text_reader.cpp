#include "io/text_reader.h"

#include <algorithm>
#include <memory>

#include "core/limits.h"
#include "io/file.h"

namespace tiepoint {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::size_t first_line_end(std::string_view text) {
  return min(text.find('\n'), text.find('\r'));  // Many times as fast as find_first_of.
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view split_off_word(std::string_view& text) {
  const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
  text = trimmed(text.substr(word.size()));
  return word;
}

TextReader::TextReader(const std::filesystem::path& path) {
  const auto file = std::make_shared<InputFile>(path);
  source_ = {file->name(), file->size(),
             [file](std::uint64_t offset, std::size_t count) { return file->part(offset, count); }};
}

TextReader::TextReader(std::string name, std::string text)
    : source_{std::move(name), text.size(), {}} {
  source_.part = [text = std::move(text)](std::uint64_t offset, std::size_t count) {
    return text.substr(offset, count);
  };
}

void TextReader::require_text(std::string_view piece, std::size_t line) const {
  if (offset_ == 0 && (piece.starts_with("\xFF\xFE") || piece.starts_with("\xFE\xFF"))) {
    fail(
        "cannot read {}: it is UTF-16, not UTF-8 text; save it as UTF-8 (in PowerShell, with "
        "Set-Content -Encoding utf8)",
        source_.name);
  }
  const std::size_t zero = piece.find('\0');
  if (zero == kNowhere) return;
  refuse_line(line + std::ranges::count(piece.substr(0, zero), '\n'),
              "it is not UTF-8 text; unpack or convert it, or give a model's folder");
}

void TextReader::refill() {
  constexpr std::size_t kPiece = std::size_t{1} << 18U;
  const std::size_t line = offset_ == 0 ? 1 : line_ + 1;
  // A line's end is found before the line is held, so one that is too long costs no memory.
  std::size_t length = 0;
  std::size_t end = kNowhere;
  do {
    window_ = source_.part(offset_ + length, kPiece);
    require_text(window_, line);
    end = first_line_end(window_);
    if (length + min(end, window_.size()) > kMaxLineBytes) {
      refuse_line(line, fmt::format("the line is over the limit of {} MiB", kMaxLineBytes >> 20U));
    }
    length += window_.size();
  } while (end == kNowhere && window_.size() == kPiece);
  const bool is_last = window_.size() < kPiece;
  if (length > window_.size()) window_ = source_.part(offset_, length);
  if (!is_last) window_.resize(window_.find_last_of("\r\n") + 1);
  offset_ += window_.size();
  if (is_last || window_.empty()) {
    source_.size = offset_;
  } else if (window_.ends_with('\r') && source_.part(offset_, 1) == "\n") {
    ++offset_;
  }
  for (auto at = window_.find('\r'); at != kNowhere; at = window_.find('\r', at + 1)) {
    if (window_[at + 1] != '\n') window_[at] = '\n';
  }
  rest_ = window_;
}

/// From the end of a line, or from before the first.
bool TextReader::next_line() {
  const bool is_first = offset_ == 0;
  if (!rest_.empty()) rest_.remove_prefix(1);
  if (rest_.empty() && offset_ < source_.size) refill();
  if (rest_.empty()) return false;
  if (!is_first) ++line_;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";  // Files that were joined have many.
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  return true;
}

bool TextReader::has_field() {
  while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
  if (rest_.starts_with('#')) rest_.remove_prefix(min(rest_.find('\n'), rest_.size()));
  return !rest_.empty() && rest_.front() != '\n';
}

bool TextReader::find_field() {
  while (!has_field()) {
    if (!next_line()) return false;
  }
  return true;
}

bool TextReader::find_line() {
  do {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
    if (!rest_.empty() && rest_.front() != '\n') return true;
  } while (next_line());
  return false;
}

std::string_view TextReader::rest_of_line() {
  has_field();
  return trimmed(rest_.substr(0, rest_.find('\n')));
}

std::string_view TextReader::take_rest_of_line() { return trimmed(take_line()); }

std::string_view TextReader::take_line() {
  std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(line.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view TextReader::take_word(std::string_view what) {
  if (!has_field()) {
    refuse(fmt::format("the {} ends before {} is complete", rest_.empty() ? "file" : "line", what));
  }
  const auto ends_word = [](char c) { return is_blank(c) || c == '\n' || c == '#'; };
  const std::string_view word(rest_.begin(), std::ranges::find_if(rest_, ends_word));
  rest_.remove_prefix(word.size());
  return word;
}

template <class T>
T TextReader::take(std::string_view what, std::string_view kind) {
  const std::string_view word = take_word(what);
  const std::optional<T> value = parse_number<T>(word);
  if (!value || !std::isfinite(*value)) {
    refuse(fmt::format("{} needs {}, not {}{}", what, kind, quoted(word),
                       word.find(',') == kNowhere ? "" : "; write decimal points, and no commas"));
  }
  return *value;
}

std::int64_t TextReader::take_integer(std::string_view what) {
  return take<std::int64_t>(what, "a whole number");
}

double TextReader::take_number(std::string_view what) {
  return take<double>(what, "a finite number");
}

void TextReader::end_line() {
  if (has_field()) refuse(fmt::format("{} is one field too many", quoted(take_word({}))));
}

void TextReader::count_record(std::size_t most, std::string_view things,
                              bool (*is_record)(std::string_view line)) {
  constexpr std::size_t kMany = 100'000;
  const auto refuse_count = [&] {
    fail("cannot read {}: it is over the limit of {} {}", source_.name, most, things);
  };
  if (++records_ > most) refuse_count();
  if (records_ != kMany) return;
  TextReader ahead(source_);
  for (std::size_t count = 0; ahead.find_field();) {
    const std::string_view line = ahead.take_rest_of_line();
    if ((is_record == nullptr || is_record(line)) && ++count > most) refuse_count();
  }
}

void TextReader::refuse_line(std::size_t line, std::string_view cause) const {
  fail("cannot read {}, line {}: {}", source_.name, line, cause);
}

std::string TextReader::quoted(std::string_view field) {
  constexpr std::size_t kLongest = 40;
  return fmt::format("'{}{}'", field.substr(0, kLongest), field.size() > kLongest ? "..." : "");
}

}  // namespace tiepoint
