#include "io/file_batch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <ranges>
#include <set>
#include <utility>

#include "core/fail.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

void check(std::error_code error, const fs::path& path) {
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
}

void require_inside(const fs::path& root, const fs::path& folder) {
  std::error_code error;
  const fs::path way = fs::relative(fs::absolute(folder, error), fs::absolute(root, error), error);
  check(error, folder);
  if (way.empty() || *way.begin() == "..") {
    fail<FileError>("cannot write to {}: a link leads out of {}; remove it", folder.string(),
                    root.string());
  }
}

/// A new file. Errors call it by the name that it is to have.
class Draft {
 public:
  Draft(const fs::path& path, const fs::path& name)
      : name_(name), file_(std::fopen(path.c_str(), "wbxe"), std::fclose) {
    expect(file_ != nullptr);
  }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    expect(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
    unsent_ += bytes.size();
#ifdef __linux__
    if (unsent_ >= std::size_t{4} << 20U) {
      sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE);  // It does not wait.
      unsent_ = 0;
    }
#endif
  }

  /// EINVAL means that this file system does not sync.
  void sync() {
    expect(std::fflush(file_.get()) == 0 && (fsync(fileno(file_.get())) == 0 || errno == EINVAL));
  }

 private:
  void expect(bool has_worked) const {
    if (!has_worked) check(last_error(), name_);
  }

  const fs::path& name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t unsent_ = 0;
};

/// Not all file systems can, and by now the files are in place.
void try_to_sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

FileBatch::~FileBatch() {
  std::error_code ignored;
  for (const Entry& entry : entries_) fs::remove(entry.draft, ignored);
  for (const fs::path& folder : std::views::reverse(made_)) fs::remove(folder, ignored);
}

void FileBatch::add_folder(const fs::path& folder) {
  if (!root_.empty()) require_inside(root_, folder);
  const std::scoped_lock lock(mutex_);
  std::error_code error;
  fs::path above;
  for (const fs::path& part : fs::absolute(folder, error)) {
    above /= part;
    if (!fs::is_directory(above, error) && fs::create_directory(above, error)) {
      made_.push_back(above);
    }
    if (error == std::errc::file_exists) error = std::make_error_code(std::errc::not_a_directory);
    check(error, above);
  }
  check(error, folder);
}

void FileBatch::add(const fs::path& path, std::string_view bytes) {
  add(path, [&](const Append& append) { append(bytes); });
}

void FileBatch::add(const fs::path& path, const std::function<void(const Append&)>& make,
                    Bond bond) {
  std::error_code error, absent;
  fs::path target = fs::absolute(path, error);
  if (!error && root_.empty()) target = fs::weakly_canonical(target, error);
  const fs::file_status old = fs::symlink_status(target, absent);
  if (!path.has_filename() || fs::is_directory(old)) {
    error = std::make_error_code(std::errc::is_a_directory);
  }
  check(error, path);
  if (fs::is_other(old))
    fail<FileError>("cannot write {}: it is not a regular file", path.string());
  add_folder(target.parent_path());
  std::random_device random;
  const fs::path draft = target.parent_path() / fmt::format(".draft-{:x}{:x}", random(), random());
  {
    const std::scoped_lock lock(mutex_);
    entries_.push_back({draft, target, bond});
  }
  Draft file(draft, path);
  if (fs::is_regular_file(old)) fs::permissions(draft, old.permissions(), absent);
  make([&](std::string_view bytes) { file.append(bytes); });
  file.sync();
}

void FileBatch::replace_all() {
  const auto joined = std::ranges::stable_partition(
      entries_, [](const Entry& entry) { return entry.bond == Bond::kLoose; });
  std::ranges::sort(joined, std::greater(), &Entry::target);
  std::vector<std::pair<fs::path, fs::path>> to_undo;
  std::error_code error, ignored;
  const auto rename = [&](const fs::path& from, const fs::path& to, const Entry& entry) {
    fs::rename(from, to, error);
    if (!error && entry.bond == Bond::kJoined) to_undo.emplace_back(from, to);
    if (!error) return;
    for (const auto& [was, is] : std::views::reverse(to_undo)) fs::rename(is, was, ignored);
    check(error, entry.target);
  };
  for (const Entry& entry : std::views::reverse(joined)) {
    if (fs::exists(fs::symlink_status(entry.target, ignored))) {
      rename(entry.target, aside(entry.target), entry);
    }
  }
  for (const Entry& entry : entries_) rename(entry.draft, entry.target, entry);
  for (const Entry& entry : joined) fs::remove(aside(entry.target), ignored);
}

void FileBatch::commit() {
  replace_all();
  std::set<fs::path> changed;
  for (const Entry& entry : entries_) changed.insert(entry.target.parent_path());
  for (const fs::path& folder : made_) changed.insert(folder.parent_path());
  entries_.clear();
  made_.clear();
  for (const fs::path& folder : changed) try_to_sync_folder(folder);
}

}  // namespace tiepoint
