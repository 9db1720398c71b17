// A temporary file that only grows.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>

namespace tiepoint::matching {

class SpillFile {
 public:
  /// Nothing is created in `folder` before the first append. Empty means the temporary folder.
  explicit SpillFile(std::filesystem::path folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  /// Returns where the bytes start. If it throws, what was there before can still be read.
  std::size_t append(std::span<const std::byte> bytes);
  void read(std::size_t offset, std::span<std::byte> bytes);

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void open();

  std::filesystem::path folder_, path_;
  std::fstream file_;
  std::size_t size_ = 0;
};

}  // namespace tiepoint::matching
