// A temporary file that only grows.
#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <span>

namespace tiepoint::matching {

/// It has no name, so not even a crash leaves it behind. After a fork, parent and child may both go
/// on reading and appending: they share no file position, and take turns at its end.
class SpillFile {
 public:
  /// Nothing is created in `folder` before the first append. Empty means the temporary folder.
  explicit SpillFile(std::filesystem::path folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  /// Returns where the bytes start. If it throws, what was there before can still be read.
  std::size_t append(std::span<const std::byte> bytes);
  void read(std::size_t offset, std::span<std::byte> bytes) const;

  /// The bytes appended through this object.
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void open();

  std::filesystem::path folder_;
  int file_ = -1;
  std::atomic<std::size_t>* end_ = nullptr;  // In memory that a fork shares.
  std::size_t size_ = 0;
};

}  // namespace tiepoint::matching
