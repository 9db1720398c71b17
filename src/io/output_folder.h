// The folder that a reconstruction is written to.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/file_lock.h"
#include "io/manifest.h"

namespace tiepoint {

/// The frames that are taken from a video are staged in this folder, and read from there until the
/// commit. They are output like any other.
inline constexpr const char* kFramesFolder = "frames";

/// Output appears whole or not at all, and nothing that Tiepoint did not write is ever replaced.
/// It knows its own files by OUT/.tiepoint-manifest, and works in OUT/.tiepoint-work.
class OutputFolder {
 public:
  /// Claims the folder, and clears what a killed run left there. Throws a FileError if it cannot be
  /// written, if another run has it, or if it holds a sparse model, points.ply, report.html or
  /// summary.json that is not Tiepoint's own as it was written. The same goes for the `other_files`
  /// to come.
  explicit OutputFolder(std::filesystem::path out, std::vector<std::string> other_files = {});
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Without a commit, leaves everything as it was: a folder made here is removed again.
  ~OutputFolder();

  /// An empty folder, in which the caller lays out what OUT is to hold.
  [[nodiscard]] const std::filesystem::path& staging() const { return staging_; }

  /// Replaces the earlier output by the staged files. All old files leave before a new one comes,
  /// so no reader finds a mixture. If this fails, the earlier output is put back; if the process is
  /// killed during these few renames, the next run puts it back.
  void commit();

 private:
  /// Throws unless `names`, and all that any run may write, are absent or Tiepoint's own.
  void check_way_is_clear(const Manifest& own, std::vector<std::string> names) const;
  void undo_unfinished_commit() const;
  void clear_work() const;
  void release() noexcept;

  std::filesystem::path out_;
  std::filesystem::path work_;
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> made_;  ///< OUT and the folders above it that were missing.
  std::optional<FileLock> lock_;
};

}  // namespace tiepoint
