// Keeping two runs apart.
#pragma once

#include <filesystem>

namespace tiepoint {

/// An exclusive lock on a file that exists as long as the lock is held. The system lets go of it
/// when the process ends, however that happens.
class FileLock {
 public:
  /// Does not wait. Throws a std::filesystem::filesystem_error if the file cannot be created.
  explicit FileLock(std::filesystem::path path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if somebody else has it, in this process or another.
  [[nodiscard]] bool held() const { return held_; }

 private:
  std::filesystem::path path_;
  int descriptor_;
  bool held_ = false;
};

}  // namespace tiepoint
