#include "compute/status.h"

#include <limits>

#include "compute/algorithms.h"

namespace tiepoint {

StatusWord::StatusWord(const Stream& stream) : word_(1, stream) { clear(); }

void StatusWord::clear() { fill_bytes(word_, 0xff, word_.stream()); }

std::optional<Fault> StatusWord::read() const {
  const std::uint64_t word = fetch(word_.data(), word_.stream());
  if (word == std::numeric_limits<std::uint64_t>::max()) return std::nullopt;
  return Fault{static_cast<std::uint32_t>(word >> 32U), static_cast<std::uint32_t>(word)};
}

}  // namespace tiepoint
