// What Tiepoint throws. A message names the thing, the cause and, where there is one, the mend.
#pragma once

#include <stdexcept>

#include "tiepoint/portability.h"

namespace tiepoint {

class TIEPOINT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument, or the content of a file, cannot be used.
class TIEPOINT_API InputError : public Error {
 public:
  using Error::Error;
};

/// A file or folder cannot be read or written.
class TIEPOINT_API FileError : public Error {
 public:
  using Error::Error;
};

/// The GPU is missing, out of memory or has failed.
class TIEPOINT_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The input is valid, but no model can be built from it.
class TIEPOINT_API ReconstructionError : public Error {
 public:
  using Error::Error;
};

}  // namespace tiepoint
