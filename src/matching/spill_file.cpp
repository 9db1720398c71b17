#include "matching/spill_file.h"

#include <cerrno>
#include <random>
#include <system_error>

#include "core/fail.h"

namespace tiepoint::matching {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

SpillFile::SpillFile(std::filesystem::path folder) : folder_(std::move(folder)) {}

SpillFile::~SpillFile() {
  if (!file_.is_open()) return;
  file_.close();
  std::error_code ignored;
  remove(path_, ignored);
}

void SpillFile::open() {
  std::error_code ignored;
  if (folder_.empty()) folder_ = std::filesystem::temp_directory_path(ignored);
  std::random_device entropy;
  path_ = folder_ / fmt::format("tiepoint-{:08x}{:08x}.descriptors", entropy(), entropy());
  file_.rdbuf()->pubsetbuf(nullptr, 0);
  file_.open(path_, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  if (!file_.is_open()) {
    fail<FileError>("cannot keep descriptors in {}: {}; name another folder, or raise the budget",
                    folder_.string(), last_error());
  }
  // Where an open file can lose its name, not even a crash leaves it behind.
  remove(path_, ignored);
}

std::size_t SpillFile::append(std::span<const std::byte> bytes) {
  if (!file_.is_open()) open();
  file_.clear();
  file_.seekp(static_cast<std::streamoff>(size_));
  if (!file_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))) {
    fail<FileError>("cannot write descriptors to {}: {}; make room there, or raise the budget",
                    folder_.string(), last_error());
  }
  size_ += bytes.size();
  return size_ - bytes.size();
}

void SpillFile::read(std::size_t offset, std::span<std::byte> bytes) {
  file_.clear();
  file_.seekg(static_cast<std::streamoff>(offset));
  if (!file_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    fail<FileError>("cannot read descriptors back from {}: {}", folder_.string(), last_error());
  }
}

}  // namespace tiepoint::matching
