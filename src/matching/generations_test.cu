// Runs the instructions of older GPUs on whichever is there, for the commonest descriptors.
#include "matching/screen_launch.cuh"

namespace tiepoint::matching {
namespace {

template <Generation Newest>
void screen_as(const Search& search, const Stream& stream) {
  const auto screen_if = [&]<class RowKind, int Stride>(Kind kind, Screening<RowKind, Stride>) {
    if (search.format.kind == kind && search.format.stride == Stride) {
      launch_screen<Screening<RowKind, Stride>, Newest>(search, stream);
    }
  };
  screen_if(Kind::kBytes, Screening<Bytes, 128>());
  screen_if(Kind::kNibbles, Screening<Nibbles, 64>());
  screen_if(Kind::kBits, Screening<Bits, 32>());
  screen_if(Kind::kBits, Screening<Bits, 64>());
  screen_if(Kind::kFloats, Screening<Floats, 512>());
  screen_if(Kind::kFloats, Screening<Floats, 1024>());
}

}  // namespace

void screen_as_turing(const Search& search, const Stream& stream) {
  screen_as<Generation::kTuring>(search, stream);
}

void screen_as_ampere(const Search& search, const Stream& stream) {
  screen_as<Generation::kAmpere>(search, stream);
}

}  // namespace tiepoint::matching
