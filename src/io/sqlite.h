// As much of SQLite as the database needs. Every failure names the file and the cause.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace tiepoint {

/// For one thread at a time.
class Sqlite {
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

 public:
  /// A statement with its values bound, which must outlive it. Columns count from 0.
  class Rows {
   public:
    /// Moves to the next row, and returns whether there is one.
    bool next();

    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] double real(int column) const;
    /// Of a text or a blob, until next().
    [[nodiscard]] std::string_view bytes(int column) const;

   private:
    friend Sqlite;
    Rows(const Sqlite& owner, std::string_view sql);

    void bind_integer(std::int64_t value);
    void bind_blob(std::span<const std::byte> bytes);
    void bind(std::integral auto value) { bind_integer(value); }
    void bind(double value);
    void bind(std::string_view text);
    void bind(const std::string& text) { bind(std::string_view(text)); }
    /// An array is a blob, and NULL if it is empty.
    void bind(const std::ranges::contiguous_range auto& values) {
      bind_blob(std::as_bytes(std::span(values)));
    }

    const Sqlite* owner_;
    Statement statement_;  // Lent by the owner, and reset at the end.
    int bound_ = 0;
  };

  /// A write-protected file is opened for reading. What the file would have SQLite compute, which
  /// may never end, is not run: its views, triggers and generated columns.
  Sqlite(const std::filesystem::path& path, bool may_create);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Each ? in `sql` takes one of the values. The rows of one text must not be in use twice at
  /// once.
  template <class... Values>
  [[nodiscard]] Rows query(std::string_view sql, const Values&... values) const {
    Rows rows(*this, sql);
    (rows.bind(values), ...);
    return rows;
  }

  /// Returns the id of the last row that was inserted.
  template <class... Values>
  std::int64_t insert(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return last_row();
  }

  /// Any number of statements, without values.
  void run(const char* sql);

  /// A longer text or blob than 128 MiB is refused before it is read, unless this allows it.
  void allow_value_of(std::size_t bytes) const;

  [[nodiscard]] bool is_in_transaction() const;
  [[nodiscard]] bool has_column(std::string_view table, std::string_view column) const;

 private:
  void check(int status) const;
  [[nodiscard]] std::int64_t last_row() const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  mutable std::map<std::string, Statement, std::less<>> statements_;  // By their SQL.
};

}  // namespace tiepoint
