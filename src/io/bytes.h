// Packed little-endian records.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "core/limits.h"
#include "io/file.h"

namespace tiepoint {

static_assert(std::endian::native == std::endian::little);

template <class... Values>
void append_bytes(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

/// The number in `count` bytes, up to 8, from `at`. Bytes past the end count as 0.
inline std::uint64_t unsigned_at(std::string_view bytes, std::size_t at, int count,
                                 std::endian order = std::endian::little) {
  std::uint64_t value = 0;
  for (int i = 0; i < count; ++i) {
    const std::size_t next = at + (order == std::endian::big ? i : count - 1 - i);
    value = value << 8U | (next < bytes.size() ? static_cast<std::uint8_t>(bytes[next]) : 0U);
  }
  return value;
}

/// How many of some things a file may hold.
struct Limit {
  std::size_t most = ~std::size_t{0};
  std::string_view things{};
};

/// Reads a file that is a count and so many records, through a window that stays in the cache.
/// Errors name the file and the record.
class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path) : file_(path), unread_(file_.size()) {}

  /// Calls `read_record()` for each record, which has at least `least_bytes`.
  template <class ReadRecord>
  void read_all(std::size_t least_bytes, Limit limit, const ReadRecord& read_record) {
    const std::size_t count = take_count(least_bytes, limit);
    for (record_ = 1; record_ <= count; ++record_) read_record();
    record_ = 0;
    if (bytes_left() > 0) refuse("{} bytes follow the last record", bytes_left());
  }

  template <class T>
  T take() {
    T value;
    if (rest_.size() < sizeof(T)) [[unlikely]]
      refill(sizeof(T));
    std::memcpy(&value, rest_.data(), sizeof(T));
    rest_ = rest_.subspan(sizeof(T));
    return value;
  }

  /// A 64-bit count of items that follow, which the rest of the file must be able to hold.
  std::size_t take_count(std::size_t item_bytes, Limit limit) {
    const auto count = take<std::uint64_t>();
    if (count > bytes_left() / item_bytes) {
      refuse("it announces {} entries where {} bytes are left; the file is cut off or corrupt",
             count, bytes_left());
    }
    if (count > limit.most)
      refuse("{} {} are over the limit of {}", count, limit.things, limit.most);
    return count;
  }

  /// Up to the next NUL, which is dropped.
  std::string take_name() {
    std::string text;
    while (const char next = take<char>()) {
      if (text.size() == kMaxNameBytes) refuse("a name is over the limit of {} bytes", text.size());
      text += next;
    }
    return text;
  }

  [[nodiscard]] std::size_t bytes_left() const { return rest_.size() + unread_; }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    fail("cannot read {}{}: {}", file_.name(),
         record_ == 0 ? "" : fmt::format(", record {}", record_),
         fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  [[gnu::noinline]] void refill(std::size_t needed) {
    const std::size_t kept = rest_.size();
    std::char_traits<char>::move(window_.data(), rest_.data(), kept);
    const std::size_t read = file_.read(&window_[kept], std::min(window_.size() - kept, unread_));
    unread_ -= read;
    rest_ = {window_.data(), kept + read};
    if (rest_.size() < needed) refuse("the file is cut off");
  }

  InputFile file_;
  std::size_t unread_;
  std::string window_ = std::string(std::min<std::size_t>(unread_, 1U << 18U), '\0');
  std::span<const char> rest_;  ///< Of the window.
  std::size_t record_ = 0;      ///< From 1; 0 outside any.
};

}  // namespace tiepoint
