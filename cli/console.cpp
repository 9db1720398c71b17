#include "console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <utility>

namespace tiepoint::cli {
namespace {

constexpr auto kLineInterval = std::chrono::seconds(5);
constexpr int kBarWidth = 24;

volatile std::sig_atomic_t stop_signal = 0;

void stop_gently_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(number, [](int received) {
      stop_signal = received;
      static_cast<void>(std::signal(received, SIG_DFL));  // A second one ends the process at once.
    }));
  }
}

bool is_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string describe(const Progress& progress) {
  std::string text = fmt::format("{} {}/{}", progress.stage, progress.done, progress.total);
  if (progress.seconds_left) {
    const auto seconds = static_cast<int>(std::ceil(*progress.seconds_left));
    text += fmt::format(", about {}:{:02} left", seconds / 60, seconds % 60);
  }
  return text;
}

/// A line that wraps cannot be redrawn.
std::size_t terminal_columns() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::~Console() { erase_bar(); }

void Console::show(const Progress& progress) {
  if (progress.total == 0) return;
  if (is_terminal()) {
    const std::string filled(static_cast<std::size_t>(progress.fraction * kBarWidth), '#');
    const std::string line = fmt::format("[{:-<{}}] {:3.0f}% {}", filled, kBarWidth,
                                         100 * progress.fraction, describe(progress));
    fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (progress.stage == stage_ && now - last_line_ < kLineInterval) return;
  stage_ = progress.stage;
  last_line_ = now;
  say(describe(progress));
}

void Console::say(std::string_view message) {
  erase_bar();
  fmt::print(stderr, "{}\n", printable(message));
}

JobOptions Console::job(std::string device, int threads) {
  stop_gently_on_signals();
  const auto on_progress = [this](const Progress& progress) {
    if (stop_signal != 0) throw Stopped{stop_signal};
    show(progress);
  };
  return {std::move(device), threads, on_progress,
          [this](const std::string& message) { say(message); }};
}

void Console::print(std::string_view line) {
  erase_bar();
  fmt::print("{}\n", printable(line));
}

void Console::erase_bar() {
  if (is_terminal()) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return safe;
}

}  // namespace tiepoint::cli
