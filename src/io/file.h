// Files as bytes. Every failure is a FileError that names the file and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace tiepoint {

/// A regular file, open for reading.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Returns how many bytes it read: fewer than `count` only at the end of the file or on a fault.
  std::size_t read(void* to, std::size_t count);

  /// The first `count` bytes, or all if there are fewer. Reading then starts again at the top.
  std::string head(std::size_t count);

 private:
  std::string name_;
  std::uint64_t size_ = 0;
  std::ifstream stream_;
};

std::string read_file(const std::filesystem::path& path);

/// Creates or replaces a file in one step, and creates the folders above it. See FileBatch.
void write_file(const std::filesystem::path& path, const std::string& bytes);

}  // namespace tiepoint
