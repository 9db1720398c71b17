// What the command shows while it works, on standard error.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "tiepoint/reconstruct.h"

namespace tiepoint::cli {

/// A bar that is redrawn in place on a terminal; otherwise a plain line for each stage, and another
/// every few seconds.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void show(const Progress& progress);
  void say(std::string_view message);

 private:
  void erase_bar() const;

  bool is_terminal_;
  std::string stage_;
  std::chrono::steady_clock::time_point last_line_;
};

/// The text with its control characters replaced, so that a file's name cannot steer the terminal.
std::string printable(std::string_view text);

}  // namespace tiepoint::cli
