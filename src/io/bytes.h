// Packed little-endian records.
#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "io/file.h"

namespace tiepoint {

static_assert(std::endian::native == std::endian::little);

template <class... Values>
void append_bytes(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

/// Reads a whole file that is a count and so many records. Errors name the file and the record.
class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path)
      : name_(path.string()), bytes_(read_file(path)) {}

  /// Calls `read_record()` for each record, which has at least `least_bytes`.
  template <class ReadRecord>
  void read_all(std::size_t least_bytes, const ReadRecord& read_record) {
    const std::size_t count = take_count(least_bytes);
    for (record_ = 1; record_ <= count; ++record_) read_record();
    record_ = 0;
    if (!rest().empty()) refuse("{} bytes follow the last record", rest().size());
  }

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, take_bytes(sizeof(T)).data(), sizeof(T));
    return value;
  }

  /// A 64-bit count of items that follow, which the rest of the file must be able to hold.
  std::size_t take_count(std::size_t item_bytes) {
    const auto count = take<std::uint64_t>();
    if (count > rest().size() / item_bytes) {
      refuse("it announces {} entries where {} bytes are left; the file is cut off or corrupt",
             count, rest().size());
    }
    return count;
  }

  /// Up to the next NUL, which is dropped.
  std::string_view take_text() {
    const std::string_view text = take_bytes(rest().find('\0'));
    ++at_;
    return text;
  }

  /// Valid as long as the reader is.
  std::string_view take_bytes(std::size_t count) {
    if (count > bytes_left()) refuse("the file is cut off");
    return {bytes_.data() + std::exchange(at_, at_ + count), count};
  }

  [[nodiscard]] std::size_t bytes_left() const { return bytes_.size() - at_; }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    fail("cannot read {}{}: {}", name_, record_ == 0 ? "" : fmt::format(", record {}", record_),
         fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  [[nodiscard]] std::string_view rest() const { return std::string_view(bytes_).substr(at_); }

  std::string name_;
  std::string bytes_;
  std::size_t at_ = 0;
  std::size_t record_ = 0;  ///< From 1; 0 outside any.
};

}  // namespace tiepoint
