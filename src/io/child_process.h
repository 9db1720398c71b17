// Another program, whose output is read as it comes.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace tiepoint {

/// No shell sees the words. The program is outside the terminal's process group, so Ctrl-C stops it
/// by way of its owner; if that is killed, it ends at its next write.
class ChildProcess {
 public:
  /// Looks for `words[0]` on the PATH, and gives it the file `input` as its standard input. Throws
  /// a FileError if that cannot be read, and a std::system_error if the program does not start.
  ChildProcess(std::vector<std::string> words, const std::filesystem::path& input);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Kills it, if it still runs.
  ~ChildProcess();

  /// Without its end; false when there are no more.
  bool read_line(std::string& line);

  /// Whether all `count` bytes came.
  bool read(void* to, std::size_t count);

  struct Outcome {
    bool has_succeeded = false;
    std::string complaints;  ///< The start of what it wrote to standard error.
  };

  /// Waits for its end. Once, after the last of its output.
  Outcome finish();

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };
  using File = std::unique_ptr<std::FILE, Close>;

  int wait();

  File output_;
  File errors_;
  pid_t id_ = 0;
};

}  // namespace tiepoint
