// Text files of numbers and words.
#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Without blanks at its ends.
std::string_view trimmed(std::string_view text);

/// Takes the first word off text that opens with it, and the blanks after that.
std::string_view split_off_word(std::string_view& text);

/// The whole word as a number, in any locale.
template <class T>
std::optional<T> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  T value{};
  const char* end = std::to_address(word.end());
  const auto [stop, error] = std::from_chars(std::to_address(word.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// Reads fields that blanks separate, with a few lines in memory at a time: a view that it gives is
/// valid until it leaves that line. It takes any line ends, and passes over byte-order marks and
/// comments from # to the end of the line. Errors name the file and the line.
class TextReader {
 public:
  explicit TextReader(const std::filesystem::path& path);
  TextReader(std::string name, std::string text);
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;

  /// Moves to the next field, on this line or a later one. Returns whether there is one.
  bool find_field();
  /// The same, where # opens no comment.
  bool find_line();
  /// Whether this line has another field.
  bool has_field();

  /// What is left of this line from the next field on, without blanks at its end.
  std::string_view rest_of_line();
  /// Takes the same, in which # opens no comment.
  std::string_view take_rest_of_line();
  /// The same with its blanks.
  std::string_view take_line();
  [[nodiscard]] std::size_t bytes_left() const { return source_.size - offset_ + rest_.size(); }
  [[nodiscard]] std::size_t line() const { return line_; }

  // These take this line's next field, which errors call `what`.
  std::string_view take_word(std::string_view what);
  std::int64_t take_integer(std::string_view what);
  double take_number(std::string_view what);  ///< It must be finite.

  template <int N>
  Vector<double, N> take_numbers(std::string_view what) {
    Vector<double, N> numbers;
    for (double& number : numbers.entries) number = take_number(what);
    return numbers;
  }

  /// Throws if this line has another field.
  void end_line();

  /// Is called for each record, and throws if the file has more than `most`. Once they are many, it
  /// counts the lines that pass `is_record`, or all, so that a refusal costs little memory.
  void count_record(std::size_t most, std::string_view things,
                    bool (*is_record)(std::string_view line) = nullptr);

  [[noreturn]] void refuse(std::string_view cause) const { refuse_line(line_, cause); }
  [[noreturn]] void refuse_line(std::size_t line, std::string_view cause) const;

  /// A field in quotes, cut short if it is long.
  static std::string quoted(std::string_view field);

 private:
  struct Source {
    std::string name;
    std::uint64_t size = 0;
    std::function<std::string(std::uint64_t offset, std::size_t count)> part;
  };

  explicit TextReader(Source source) : source_(std::move(source)) {}

  template <class T>
  T take(std::string_view what, std::string_view kind);
  bool next_line();
  void refill();
  void require_text(std::string_view piece, std::size_t line) const;

  Source source_;
  std::uint64_t offset_ = 0;  ///< Of what follows the window.
  std::string window_;        ///< Whole lines, which all end in \n but for the file's last.
  std::string_view rest_;     ///< Of the window.
  std::size_t records_ = 0;
  std::size_t line_ = 1;
};

}  // namespace tiepoint
