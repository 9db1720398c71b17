// Throwing with a formatted message. Host code only.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "tiepoint/error.h"

namespace tiepoint {

template <class Exception = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Exception(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tiepoint
