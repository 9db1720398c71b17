#include "matching/screen.h"

#include "matching/screen_launch.cuh"

namespace tiepoint::matching {
namespace {

template <class RowKind, int... Strides>
void screen_as(const Search& search, const Stream& stream) {
  ((search.format.stride == Strides ? launch_screen<Screening<RowKind, Strides>>(search, stream)
                                    : void()),
   ...);
}

}  // namespace

void screen(const Search& search, const Stream& stream) {
  switch (search.format.kind) {
    case Kind::kBytes:
      return screen_as<Bytes, 64, 128, 256>(search, stream);
    case Kind::kNibbles:
      return screen_as<Nibbles, 64>(search, stream);
    case Kind::kBits:
      return screen_as<Bits, 32, 64, 128>(search, stream);
    case Kind::kFloats:
      return screen_as<Floats, 256, 512, 1024>(search, stream);
  }
}

}  // namespace tiepoint::matching
