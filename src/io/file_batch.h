// Several files that are replaced together.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tiepoint {

/// Each file is first a draft beside its place. None is replaced before all are on disk, and then
/// each in one step, so a full disk or an error leaves the old ones as they were. Every failure is
/// a FileError.
class FileBatch {
 public:
  /// What becomes of a symbolic link that stands in a file's place.
  enum class Links : std::uint8_t { kFollow, kReplace };

  explicit FileBatch(Links links = Links::kFollow) : links_(links) {}
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;

  /// Without a commit, removes the drafts and the folders that were made for them.
  ~FileBatch();

  // Any number of threads may add at once.
  void add(const std::filesystem::path& path, std::span<const std::string> pieces);
  void add(const std::filesystem::path& path, const std::string& bytes) { add(path, {&bytes, 1}); }
  void add_folder(const std::filesystem::path& folder);

  /// When this returns, the files outlast a power cut.
  void commit();

 private:
  Links links_;
  std::mutex mutex_;
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> drafts_;  // And targets.
  std::vector<std::filesystem::path> made_;  // Each after the folder that holds it.
};

}  // namespace tiepoint
