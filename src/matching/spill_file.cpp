#include "matching/spill_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <string>
#include <system_error>

#include "core/fail.h"

namespace tiepoint::matching {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

/// Repeats pread or pwrite until all bytes have moved.
template <class Transfer, class Byte>
bool transfer_all(Transfer transfer, int file, std::span<Byte> bytes, std::size_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t moved =
        transfer(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (moved <= 0) return false;
    done += static_cast<std::size_t>(moved);
  }
  return true;
}

}  // namespace

SpillFile::SpillFile(std::filesystem::path folder) : folder_(std::move(folder)) {}

SpillFile::~SpillFile() {
  if (file_ >= 0) close(file_);
  if (end_ != nullptr) munmap(end_, sizeof(*end_));
}

void SpillFile::open() {
  if (end_ == nullptr) {
    void* shared =
        mmap(nullptr, sizeof(*end_), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw std::bad_alloc();
    end_ = new (shared) std::atomic<std::size_t>(0);
  }
  std::error_code ignored;
  if (folder_.empty()) folder_ = std::filesystem::temp_directory_path(ignored);
  std::string name = (folder_ / "tiepoint-descriptors-XXXXXX").string();
  file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ < 0) {
    fail<FileError>("cannot keep descriptors in {}: {}; name another folder, or raise the budget",
                    folder_.string(), last_error());
  }
  unlink(name.c_str());
}

std::size_t SpillFile::append(std::span<const std::byte> bytes) {
  if (file_ < 0) open();
  const std::size_t offset = end_->fetch_add(bytes.size());
  if (!transfer_all(pwrite, file_, bytes, offset)) {
    fail<FileError>("cannot write descriptors to {}: {}; make room there, or raise the budget",
                    folder_.string(), last_error());
  }
  size_ += bytes.size();
  return offset;
}

void SpillFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (!transfer_all(pread, file_, bytes, offset)) {
    fail<FileError>("cannot read descriptors back from {}: {}", folder_.string(), last_error());
  }
}

}  // namespace tiepoint::matching
