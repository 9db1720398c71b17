#include "io/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "core/fail.h"

namespace tiepoint {
namespace {

template <class Pointer>
Pointer or_throw(Pointer opened) {
  if (!opened) throw std::system_error(errno, std::generic_category());
  return opened;
}

/// Whether a read that came short is to be tried again. Python's signal handlers do not restart
/// one.
bool was_interrupted(std::FILE* file) {
  const bool interrupted = std::ferror(file) != 0 && errno == EINTR;
  if (interrupted) std::clearerr(file);
  return interrupted;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> words, const std::filesystem::path& input) {
  const File source(std::fopen(input.c_str(), "rbe"));
  if (!source) {
    fail<FileError>("cannot read {}: {}", input.string(), std::generic_category().message(errno));
  }
  // A second pipe would stall the program once it was full.
  errors_ = or_throw(File(fdopen(memfd_create("errors", MFD_CLOEXEC), "w+b")));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  output_ = or_throw(File(fdopen(ends[0], "rb")));
  const File far_end = or_throw(File(fdopen(ends[1], "wb")));
  fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);  // Fewer switches between the two, where it is allowed.

  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(source.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(far_end.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(errors_.get()), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

ChildProcess::~ChildProcess() {
  if (id_ == 0) return;
  kill(-id_, SIGKILL);
  wait();
}

bool ChildProcess::read_line(std::string& line) {
  line.clear();
  for (char next = 0; read(&next, 1); line += next) {
    if (next == '\n') return true;
  }
  return !line.empty();
}

bool ChildProcess::read(void* to, std::size_t count) {
  std::size_t done = 0;
  do {
    done += std::fread(static_cast<char*>(to) + done, 1, count - done, output_.get());
  } while (done < count && was_interrupted(output_.get()));
  return done == count;
}

ChildProcess::Outcome ChildProcess::finish() {
  output_.reset();
  Outcome outcome{wait() == 0, std::string(4096, '\0')};
  std::string& text = outcome.complaints;
  const ssize_t length = pread(fileno(errors_.get()), text.data(), text.size(), 0);
  text.resize(length > 0 ? length : 0);
  return outcome;
}

int ChildProcess::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

}  // namespace tiepoint
