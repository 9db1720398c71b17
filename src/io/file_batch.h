// Several files that are replaced together.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

namespace tiepoint {

/// Each file is first a draft beside its place. None is replaced before all are on disk, and then
/// each in one step, so a full disk or an error leaves the old ones as they were. Every failure is
/// a FileError.
class FileBatch {
 public:
  /// Joined files make sense only together, so they are never seen old beside new. The old ones
  /// all go aside before any file is replaced, and the new ones come last. The first by name goes
  /// first and comes last: while it is missing, the old set is whole but for its names.
  enum class Bond : std::uint8_t { kLoose, kJoined };

  /// Where a kill may leave the old version of a joined file.
  static std::filesystem::path aside(const std::filesystem::path& path) {
    return path.string() + ".before-write";
  }

  /// Follows symbolic links.
  FileBatch() = default;
  /// Writes nothing outside `root`, whatever a path says: a link in a file's place is replaced, and
  /// a folder that leads out is refused.
  explicit FileBatch(std::filesystem::path root) : root_(std::move(root)) {}
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;

  /// Without a commit, removes the drafts and the folders that were made for them.
  ~FileBatch();

  using Append = std::function<void(std::string_view)>;

  // Any number of threads may add at once. A large file is best made piece by piece, by a function
  // that calls `append` for each: the disk then works while the next is made.
  void add(const std::filesystem::path& path, std::string_view bytes);
  void add(const std::filesystem::path& path, const std::function<void(const Append& append)>& make,
           Bond bond = Bond::kLoose);
  void add_folder(const std::filesystem::path& folder);

  /// When this returns, the files outlast a power cut.
  void commit();

 private:
  struct Entry {
    std::filesystem::path draft;
    std::filesystem::path target;
    Bond bond;
  };

  void replace_all();

  std::filesystem::path root_;  // Or empty.
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<std::filesystem::path> made_;  // Each after the folder that holds it.
};

}  // namespace tiepoint
