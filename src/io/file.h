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

  /// Makes read() go on from `offset`, or from the end if that comes first.
  void seek(std::uint64_t offset);

  /// `count` bytes from `offset`, or as many as there are. Reading then starts again at the top.
  std::string part(std::uint64_t offset, std::size_t count);
  std::string head(std::size_t count) { return part(0, count); }

 private:
  std::string name_;
  std::uint64_t size_ = 0;
  std::ifstream stream_;
};

std::string read_file(const std::filesystem::path& path);

/// All that is written to a pipe. One that nobody has open for writing is refused at once, and one
/// of more than kMaxPipeBytes with an InputError.
std::string read_pipe(const std::filesystem::path& path);

/// Creates or replaces a file in one step, and creates the folders above it. See FileBatch.
void write_file(const std::filesystem::path& path, const std::string& bytes);

}  // namespace tiepoint
