#include "io/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace tiepoint {

FileLock::FileLock(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    throw std::filesystem::filesystem_error("open", path_, {errno, std::generic_category()});
  }
  // Some network file systems have no locks: only a rival counts as a refusal.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  // The last holder may have removed the file after it was opened here.
  struct stat status{};
  held_ = fstat(descriptor_, &status) == 0 && status.st_nlink > 0;
}

FileLock::~FileLock() {
  if (held_) unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace tiepoint
