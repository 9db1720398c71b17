// Stopping long work early.
#pragma once

#include <functional>

#include "tiepoint/portability.h"

namespace tiepoint {

/// While one exists, work that its thread starts on the CPU calls `check` on that thread, every few
/// hundredths of a second or more often. If `check` throws, the work stops and the exception
/// reaches the caller. It must be cheap, and the same thread must destroy this object.
class TIEPOINT_API InterruptCheck {
 public:
  explicit InterruptCheck(std::function<void()> check);
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;
  ~InterruptCheck();

  /// Calls this thread's newest check, if it has one.
  static void poll();

 private:
  std::function<void()> check_;
  const InterruptCheck* outer_;
};

}  // namespace tiepoint
