// The one rule by which any array becomes a grey image.
#pragma once

#include "call.h"
#include "tiepoint/grey.h"
#include "tiepoint/image.h"

namespace tiepoint::python {

class GreyArgument {
 public:
  GreyArgument(Call& call, const char* name, nb::handle object);

  /// The caller's own pixels if they are grey bytes in rows, and else a converted copy that this
  /// object keeps. Needs no GIL.
  GreyView view(const Stream& stream);

 private:
  Argument argument_;
  PixelArray pixels_;
  Buffer<std::uint8_t> converted_;
};

}  // namespace tiepoint::python
