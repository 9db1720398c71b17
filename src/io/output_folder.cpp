#include "io/output_folder.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "io/file.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

// In the work folder: the manifest of a commit that is under way, and the files that it displaced.
constexpr const char* kPending = "pending";
constexpr const char* kEarlier = "earlier";

/// Unlike fs::exists, true of a link that leads nowhere.
bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

void move_file(const std::string& name, const fs::path& from, const fs::path& to) {
  fs::create_directories((to / name).parent_path());
  fs::rename(from / name, to / name);
}

/// Moves one of the manifest's files, if it is still there. A model folder that holds nothing else
/// goes in one step, so that it is never found with a file missing.
void move_with_folder(const std::string& name, const Manifest& manifest, const fs::path& from,
                      const fs::path& to) {
  if (!is_taken(from / name)) return;
  const fs::path folder = fs::path(name).parent_path();
  const auto is_listed = [&](const fs::directory_entry& entry) {
    return manifest.contains((folder / entry.path().filename()).generic_string());
  };
  const bool goes_whole = !folder.empty() && !is_taken(to / folder) &&
                          !fs::is_symlink(from / folder) &&
                          std::all_of(fs::directory_iterator(from / folder), {}, is_listed);
  move_file(goes_whole ? folder.generic_string() : name, from, to);
}

/// Removes the folders that lead from `root` to a file, as far as they are empty.
void prune(const fs::path& root, const fs::path& name) {
  std::error_code not_empty;
  for (fs::path folder = name.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (fs::is_directory(fs::symlink_status(root / folder))) fs::remove(root / folder, not_empty);
  }
}

/// Those of sparse, sparse/0, sparse/1, ... that are there. Throws if one is not a folder.
std::vector<std::string> model_folders(const fs::path& out) {
  std::vector<std::string> folders;
  const auto add = [&](const std::string& name) {
    if (!fs::is_directory(out / name)) {
      fail<FileError>("{} is in the way; move it, or choose another output folder",
                      (out / name).string());
    }
    folders.push_back(name);
  };
  if (!is_taken(out / "sparse")) return folders;
  add("sparse");
  for (const fs::directory_entry& entry : fs::directory_iterator(out / "sparse")) {
    const std::string name = entry.path().filename().string();
    if (name.find_first_not_of("0123456789") == std::string::npos) add("sparse/" + name);
  }
  return folders;
}

/// Throws now what a commit would throw: the folder may be read-only, or on another disk.
void try_moving_a_file(const fs::path& from, const fs::path& to) {
  constexpr const char* kProbe = ".tiepoint-probe";
  write_file(from / kProbe, "");
  move_file(kProbe, from, to);
  fs::remove(to / kProbe);
}

[[noreturn]] void fail_to_write(const fs::path& out, const fs::filesystem_error& error) {
  fail<FileError>("cannot write to {}: {} ({})", out.string(), error.code().message(),
                  (error.path2().empty() ? error.path1() : error.path2()).string());
}

}  // namespace

OutputFolder::OutputFolder(fs::path out, std::vector<std::string> other_files)
    : out_(std::move(out)), work_(out_ / ".tiepoint-work"), staging_(work_ / "staging") {
  if (out_.empty()) fail<FileError>("the name of the output folder is empty");
  try {
    if (fs::exists(out_) && !fs::is_directory(out_)) {
      fail<FileError>("{} is a file; the output needs a folder", out_.string());
    }
    for (fs::path above = out_; !above.empty() && !is_taken(above); above = above.parent_path()) {
      made_.push_back(above);
    }
    if (fs::is_symlink(work_)) {  // What it leads to would be emptied.
      fail<FileError>("{} is a link; remove it", work_.string());
    }
    fs::create_directories(work_);
    if (!lock_.emplace(work_ / "lock").held()) {
      fail<FileError>("another run is writing to {}; wait for it, or choose another output folder",
                      out_.string());
    }
    clear_work();
    check_way_is_clear(read_manifest(out_ / kManifest), std::move(other_files));
    for (const std::string& folder : model_folders(out_)) try_moving_a_file(work_, out_ / folder);
    fs::create_directory(staging_);
  } catch (const fs::filesystem_error& error) {
    release();
    fail_to_write(out_, error);
  } catch (...) {
    release();
    throw;
  }
}

OutputFolder::~OutputFolder() { release(); }

void OutputFolder::commit() {
  try {
    const Manifest earlier = read_manifest(out_ / kManifest);
    const Manifest staged = make_manifest(staging_);
    std::vector<std::string> names;
    for (const Manifest* manifest : {&earlier, &staged}) {
      for (const auto& entry : *manifest) names.push_back(entry.first);
    }
    check_way_is_clear(earlier, std::move(names));

    write_manifest(staged, work_ / kPending);
    // By name, summary.json is the first to leave and the last to come: it marks a whole output.
    for (auto entry = earlier.rbegin(); entry != earlier.rend(); ++entry) {
      move_with_folder(entry->first, earlier, out_, work_ / kEarlier);
    }
    for (const auto& entry : staged) move_with_folder(entry.first, staged, staging_, out_);
    fs::rename(work_ / kPending, out_ / kManifest);
    for (const auto& entry : earlier) prune(out_, entry.first);
  } catch (const fs::filesystem_error& error) {
    release();
    fail_to_write(out_, error);
  }
}

void OutputFolder::check_way_is_clear(const Manifest& own, std::vector<std::string> names) const {
  names.insert(names.end(), {"points.ply", "report.html", "summary.json"});
  for (const std::string& folder : model_folders(out_)) {
    if (folder == "sparse") continue;
    for (const char* part : {"cameras", "images", "points3D", "rigs", "frames"}) {
      for (const char* form : {"bin", "txt"}) {
        names.push_back(fmt::format("{}/{}.{}", folder, part, form));
      }
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  std::vector<std::uint8_t> is_clear(names.size());
  parallel_for(names.size(), [&](std::size_t i) {
    is_clear[i] = !is_taken(out_ / names[i]) || is_unchanged(own, out_, names[i]) ? 1 : 0;
  });
  if (const auto blocked = std::ranges::find(is_clear, 0); blocked != is_clear.end()) {
    const std::string& name = names[blocked - is_clear.begin()];
    fail<FileError>(
        "{} {}, so it will not be replaced; move it, or choose another output folder",
        (out_ / name).string(),
        own.contains(name) ? "has changed since Tiepoint wrote it" : "was not written by Tiepoint");
  }
}

// Each step can be repeated, so this may itself be killed.
void OutputFolder::undo_unfinished_commit() const {
  if (!is_taken(work_ / kPending)) return;
  const Manifest staged = read_manifest(work_ / kPending);
  for (const auto& entry : staged) {
    if (!is_taken(staging_ / entry.first) && is_unchanged(staged, out_, entry.first)) {
      move_file(entry.first, out_, staging_);
      prune(out_, entry.first);
    }
  }
  for (const auto& entry : read_manifest(out_ / kManifest)) {
    if (is_taken(work_ / kEarlier / entry.first) && !is_taken(out_ / entry.first)) {
      move_file(entry.first, work_ / kEarlier, out_);
    }
  }
  fs::remove(work_ / kPending);
}

void OutputFolder::clear_work() const {
  undo_unfinished_commit();
  for (const fs::directory_entry& entry : fs::directory_iterator(work_)) {
    if (entry.path().filename() != "lock") fs::remove_all(entry.path());
  }
}

void OutputFolder::release() noexcept {
  try {
    if (lock_ && lock_->held()) clear_work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again.
  }
  lock_.reset();
  std::error_code not_empty;
  if (!fs::is_symlink(work_, not_empty)) fs::remove(work_, not_empty);
  for (const fs::path& folder : std::exchange(made_, {})) fs::remove(folder, not_empty);
}

}  // namespace tiepoint
