// Text files of numbers and words.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

/// Reads fields that blanks separate. It takes any line ends, and passes over a byte-order mark and
/// comments from # to the end of the line. Errors name the file and the line.
class TextReader {
 public:
  explicit TextReader(const std::filesystem::path& path);
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;

  /// Moves to the next field, on this line or a later one. Returns whether there is one.
  bool find_field();
  /// Whether this line has another field.
  bool has_field();

  /// What is left of this line from the next field on, without blanks at its end.
  std::string_view rest_of_line();
  /// Takes the same, in which # opens no comment.
  std::string_view take_rest_of_line();
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }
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

  [[noreturn]] void refuse(std::string_view cause) const { refuse_line(line_, cause); }
  [[noreturn]] void refuse_line(std::size_t line, std::string_view cause) const;

  /// A field in quotes, cut short if it is long.
  static std::string quoted(std::string_view field);

 private:
  template <class T>
  T take(std::string_view what, std::string_view kind);

  std::string name_;
  std::string text_;
  std::string_view rest_;
  std::size_t line_ = 1;
};

}  // namespace tiepoint
