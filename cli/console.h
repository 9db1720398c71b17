// What the command shows while it works, on standard error.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "tiepoint/steps.h"

namespace tiepoint::cli {

/// Thrown through the library after Ctrl-C or SIGTERM, so that it clears up after itself.
struct Stopped {
  int signal;
};

/// A bar that is redrawn in place on a terminal; otherwise a plain line for each stage, and another
/// every few seconds.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void show(const Progress& progress);
  void say(std::string_view message);

  /// Work that reports here, and that throws Stopped once a signal has come.
  JobOptions job(std::string device = "auto", int threads = 0);

  /// A line of the result, on standard output.
  static void print(std::string_view line);

 private:
  static void erase_bar();

  std::string stage_;
  std::chrono::steady_clock::time_point last_line_;
};

/// The text with its control characters replaced, so that a file's name cannot steer the terminal.
std::string printable(std::string_view text);

}  // namespace tiepoint::cli
