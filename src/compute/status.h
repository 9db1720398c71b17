// How a kernel reports a fault without stopping its stream.
#pragma once

#include <cstdint>
#include <optional>

#include "compute/atomics.h"
#include "tiepoint/buffer.h"

namespace tiepoint {

struct Fault {
  std::uint32_t item = 0;
  std::uint32_t code = 0;  ///< Its meaning is the kernel's.
};

/// What a kernel holds of a StatusWord.
struct StatusReporter {
  std::uint64_t* word = nullptr;

  TIEPOINT_INLINE void report(Fault fault) const {
    atomic_min(*word, std::uint64_t{fault.item} << 32U | fault.code);
  }
};

/// A word on the device that keeps the fault of the lowest item, whichever was reported first.
class StatusWord {
 public:
  explicit StatusWord(const Stream& stream);

  [[nodiscard]] StatusReporter reporter() { return {word_.data()}; }

  /// Queues the removal of any fault.
  void clear();

  /// Synchronises the stream.
  [[nodiscard]] std::optional<Fault> read() const;

 private:
  Buffer<std::uint64_t> word_;
};

}  // namespace tiepoint
