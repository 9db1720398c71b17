#include "io/sqlite.h"

#include <sqlite3.h>

#include <algorithm>
#include <climits>

#include "core/fail.h"

namespace tiepoint {
namespace {

constexpr int kLockWaitMilliseconds = 60'000;
constexpr int kUsualLongestValue = 128 << 20;

}  // namespace

Sqlite::Sqlite(const std::filesystem::path& path, bool may_create)
    : name_(path.string()), connection_(nullptr, sqlite3_close) {
  std::error_code unknown;
  if (!may_create && !exists(path, unknown)) {
    fail<FileError>("the database {} does not exist: feature_extractor makes it", name_);
  }
  if (is_other(std::filesystem::status(path, unknown))) {
    fail<FileError>("cannot open the database {}: it is a pipe or a device, not a file", name_);
  }
  sqlite3* opened = nullptr;
  // An absolute path is never taken for a URI.
  const int status =
      sqlite3_open_v2(absolute(path, unknown).string().c_str(), &opened,
                      SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0), nullptr);
  connection_.reset(opened);
  if (status == SQLITE_CANTOPEN) {
    fail<FileError>(
        "cannot open the database {}: it must be a file, in a folder that exists and "
        "may be written",
        name_);
  }
  check(status);
  sqlite3_busy_timeout(opened, kLockWaitMilliseconds);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kUsualLongestValue);
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    check(sqlite3_db_config(opened, feature, 0, nullptr));
  }
  auto computed = query(
      "SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c "
      "WHERE t.type = 'table' AND t.rootpage > 0 AND c.hidden = 2");
  if (computed.next()) {
    fail("{} is not a sound COLMAP database: {}.{} is computed, not stored", name_,
         computed.bytes(0), computed.bytes(1));
  }
}

void Sqlite::allow_value_of(std::size_t bytes) const {
  constexpr std::size_t kRestOfRow = 1U << 16U;
  const auto wanted = static_cast<int>(std::min<std::size_t>(bytes + kRestOfRow, INT_MAX));
  if (wanted > sqlite3_limit(connection_.get(), SQLITE_LIMIT_LENGTH, -1)) {
    sqlite3_limit(connection_.get(), SQLITE_LIMIT_LENGTH, wanted);
  }
}

void Sqlite::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const char* cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_ERROR || status == SQLITE_NOTADB || status == SQLITE_CORRUPT ||
      status == SQLITE_TOOBIG || status == SQLITE_CONSTRAINT) {
    fail("{} is not a sound COLMAP database: {}", name_, cause);
  }
  fail<FileError>("cannot use the database {}: {}", name_, cause);
}

void Sqlite::run(const char* sql) {
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

bool Sqlite::is_in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

bool Sqlite::has_column(std::string_view table, std::string_view column) const {
  return query("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", table, column).next();
}

std::int64_t Sqlite::last_row() const { return sqlite3_last_insert_rowid(connection_.get()); }

Sqlite::Rows::Rows(const Sqlite& owner, std::string_view sql)
    : owner_(&owner), statement_(nullptr, sqlite3_reset) {
  auto found = owner.statements_.find(sql);
  if (found == owner.statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    owner.check(sqlite3_prepare_v2(owner.connection_.get(), sql.data(),
                                   static_cast<int>(sql.size()), &prepared, nullptr));
    found = owner.statements_.emplace(sql, Statement(prepared, sqlite3_finalize)).first;
  }
  statement_.reset(found->second.get());
}

bool Sqlite::Rows::next() {
  const int status = sqlite3_step(statement_.get());
  owner_->check(status);
  return status == SQLITE_ROW;
}

bool Sqlite::Rows::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Sqlite::Rows::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Sqlite::Rows::real(int column) const {
  return sqlite3_column_double(statement_.get(), column);
}

std::string_view Sqlite::Rows::bytes(int column) const {
  const auto* first = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {first, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Sqlite::Rows::bind_integer(std::int64_t value) {
  owner_->check(sqlite3_bind_int64(statement_.get(), ++bound_, value));
}

void Sqlite::Rows::bind(double value) {
  owner_->check(sqlite3_bind_double(statement_.get(), ++bound_, value));
}

void Sqlite::Rows::bind(std::string_view text) {
  owner_->check(sqlite3_bind_text64(statement_.get(), ++bound_, text.data(), text.size(),
                                    SQLITE_STATIC, SQLITE_UTF8));
}

void Sqlite::Rows::bind_blob(std::span<const std::byte> bytes) {
  owner_->allow_value_of(bytes.size());
  owner_->check(sqlite3_bind_blob64(statement_.get(), ++bound_,
                                    bytes.empty() ? nullptr : bytes.data(), bytes.size(),
                                    SQLITE_STATIC));
}

}  // namespace tiepoint
