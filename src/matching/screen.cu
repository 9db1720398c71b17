#include "matching/screen.h"

#include "matching/screen_launch.cuh"

namespace tiepoint::matching {
namespace {

template <class RowKind, int... Strides>
void screen_if(Kind kind, const Search& search, const Stream& stream) {
  if (search.format.kind != kind) return;
  ((search.format.stride == Strides ? launch_screen<Screening<RowKind, Strides>>(search, stream)
                                    : void()),
   ...);
}

}  // namespace

void screen(const Search& search, const Stream& stream) {
  screen_if<Bytes, 64, 128, 256>(Kind::kBytes, search, stream);
  screen_if<Nibbles, 64>(Kind::kNibbles, search, stream);
  screen_if<Bits, 32, 64, 128>(Kind::kBits, search, stream);
  screen_if<Floats, 256, 512, 1024>(Kind::kFloats, search, stream);
}

}  // namespace tiepoint::matching
