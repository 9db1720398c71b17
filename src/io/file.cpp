#include "io/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/fail.h"
#include "core/limits.h"
#include "io/file_batch.h"

namespace tiepoint {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

InputFile::InputFile(const fs::path& path) : name_(path.string()) {
  std::error_code error;
  size_ = fs::file_size(path, error);
  if (error == std::errc::not_supported) {
    fail<FileError>("cannot read {}: it is a pipe or a device; save its content to a file", name_);
  }
  if (!error) {
    stream_.open(path, std::ios::binary);
    if (!stream_) error = last_error();
  }
  if (error) fail<FileError>("cannot read {}: {}", name_, error.message());
}

std::size_t InputFile::read(void* to, std::size_t count) {
  stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(count));
  return static_cast<std::size_t>(stream_.gcount());
}

void InputFile::seek(std::uint64_t offset) {
  stream_.clear();
  stream_.seekg(static_cast<std::streamoff>(std::min(offset, size_)));
}

std::string InputFile::part(std::uint64_t offset, std::size_t count) {
  std::string bytes(std::min<std::uint64_t>(count, size_ - std::min(offset, size_)), '\0');
  seek(offset);
  bytes.resize(read(bytes.data(), bytes.size()));
  if (stream_.bad()) fail<FileError>("cannot read {}: {}", name_, last_error().message());
  seek(0);
  return bytes;
}

std::string read_file(const fs::path& path) {
  InputFile file(path);
  return file.head(file.size());
}

std::string read_pipe(const fs::path& path) {
  // Without O_NONBLOCK, opening it would wait for a writer.
  const int pipe = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (pipe < 0) fail<FileError>("cannot read {}: {}", path.string(), last_error().message());
  fcntl(pipe, F_SETFL, 0);
  std::string bytes;
  std::array<char, 1U << 16U> piece{};
  ssize_t count = 0;
  while (bytes.size() <= kMaxPipeBytes && (count = read(pipe, piece.data(), piece.size())) > 0) {
    bytes.append(piece.data(), count);
  }
  const std::error_code error = last_error();
  close(pipe);
  if (count < 0) fail<FileError>("cannot read {}: {}", path.string(), error.message());
  if (bytes.empty()) fail<FileError>("cannot read {}: nothing writes to this pipe", path.string());
  if (bytes.size() > kMaxPipeBytes) {
    fail("cannot read {}: it is over the limit of {} MiB for a pipe; save it to a file",
         path.string(), kMaxPipeBytes >> 20U);
  }
  return bytes;
}

void write_file(const fs::path& path, const std::string& bytes) {
  FileBatch batch;
  batch.add(path, bytes);
  batch.commit();
}

}  // namespace tiepoint
