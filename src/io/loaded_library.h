// Libraries that are loaded when a file first needs them. Debian's libheif and libtiff link code
// under the GPL (x265 and JBIG-KIT), which must stay out of a wheel, and between them some twenty
// libraries, which every start of the command would pay for.
#pragma once

#include <initializer_list>

namespace tiepoint {

/// Stays loaded for the life of the process.
class LoadedLibrary {
 public:
  /// Takes the first of the names that the system has.
  LoadedLibrary(std::initializer_list<const char*> names);

  /// Whether it is there, with every function that has been required.
  [[nodiscard]] bool is_usable() const { return is_usable_; }

  /// Null if it is missing.
  [[nodiscard]] void* find(const char* function) const;
  void* require(const char* function);

 private:
  void* handle_ = nullptr;
  bool is_usable_ = false;
};

/// Declares `member` as the library's `function`, in a struct that has a LoadedLibrary `library`.
#define TIEPOINT_LOADED(member, function) \
  decltype(&(function)) const member =    \
      reinterpret_cast<decltype(&(function))>(library.require(#function))

}  // namespace tiepoint
