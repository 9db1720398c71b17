#include "tiepoint/interrupt.h"

#include <utility>

namespace tiepoint {
namespace {
thread_local const InterruptCheck* newest = nullptr;
}

InterruptCheck::InterruptCheck(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(newest, this)) {}

InterruptCheck::~InterruptCheck() { newest = outer_; }

void InterruptCheck::poll() {
  if (newest != nullptr) newest->check_();
}

}  // namespace tiepoint
