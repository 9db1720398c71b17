#include "io/loaded_library.h"

#include <dlfcn.h>

namespace tiepoint {

LoadedLibrary::LoadedLibrary(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  }
  is_usable_ = handle_ != nullptr;
}

void* LoadedLibrary::find(const char* function) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, function);
}

void* LoadedLibrary::require(const char* function) {
  void* found = find(function);
  if (found == nullptr) is_usable_ = false;
  return found;
}

}  // namespace tiepoint
