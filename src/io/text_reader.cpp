#include "io/text_reader.h"

#include <algorithm>
#include <charconv>

#include "io/file.h"

namespace tiepoint {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

}  // namespace

TextReader::TextReader(const std::filesystem::path& path)
    : name_(path.string()), text_(read_file(path)), rest_(text_) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  if (rest_.find('\0') != std::string_view::npos) {
    fail("cannot read {}: it is not UTF-8 text; unpack or convert it, or give a model's folder",
         name_);
  }
  if (rest_.find('\n') == std::string_view::npos) std::ranges::replace(text_, '\r', '\n');
}

bool TextReader::has_field() {
  while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
  if (rest_.starts_with('#')) rest_.remove_prefix(min(rest_.find('\n'), rest_.size()));
  return !rest_.empty() && rest_.front() != '\n';
}

bool TextReader::find_field() {
  while (!has_field()) {
    if (rest_.empty()) return false;
    rest_.remove_prefix(1);
    if (!rest_.empty()) ++line_;
  }
  return true;
}

std::string_view TextReader::rest_of_line() {
  has_field();
  std::string_view line = rest_.substr(0, rest_.find('\n'));
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line;
}

std::string_view TextReader::take_rest_of_line() {
  std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(line.size());
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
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
  const bool has_plus = word.starts_with('+') && !word.starts_with("+-");
  const char* end = word.data() + word.size();
  T value{};
  const auto [stop, error] = std::from_chars(word.data() + int{has_plus}, end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    refuse(fmt::format("{} needs {}, not {}", what, kind, quoted(word)));
  }
  return value;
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

void TextReader::refuse_line(std::size_t line, std::string_view cause) const {
  fail("cannot read {}, line {}: {}", name_, line, cause);
}

std::string TextReader::quoted(std::string_view field) {
  constexpr std::size_t kLongest = 40;
  return fmt::format("'{}{}'", field.substr(0, kLongest), field.size() > kLongest ? "..." : "");
}

}  // namespace tiepoint
