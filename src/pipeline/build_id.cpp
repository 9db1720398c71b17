#include "pipeline/build_id.h"

#include <link.h>

#include <algorithm>
#include <span>

namespace tiepoint {
namespace {

/// If this function is in the object, takes its notes, where the linker puts a hash of all of it.
int take_own_notes(dl_phdr_info* object, std::size_t /*size*/, void* notes) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto here = reinterpret_cast<ElfW(Addr)>(&take_own_notes) - object->dlpi_addr;
  const auto holds_this = [&](const auto& part) { return here - part.p_vaddr < part.p_memsz; };
  if (std::ranges::none_of(segments, holds_this)) return 0;
  for (const auto& part : segments) {
    if (part.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const auto* start = reinterpret_cast<const char*>(object->dlpi_addr + part.p_vaddr);
    static_cast<std::string*>(notes)->append(start, part.p_filesz);
  }
  return 1;
}

}  // namespace

std::string build_id() {
  std::string notes;
  dl_iterate_phdr(take_own_notes, &notes);
  return notes;
}

}  // namespace tiepoint
