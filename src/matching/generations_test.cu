// Runs the instructions of older GPUs on whichever is there, for rows of 128 bytes, 512 bits or 128
// floats.
#include "matching/screen_launch.cuh"

namespace tiepoint::matching {
namespace {

template <Generation Newest>
void screen_as(const Search& search, const Stream& stream) {
  const Kind kind = search.format.kind;
  if (kind == Kind::kBytes) launch_screen<Screening<Bytes, 128>, Newest>(search, stream);
  if (kind == Kind::kBits) launch_screen<Screening<Bits, 64>, Newest>(search, stream);
  if (kind == Kind::kFloats) launch_screen<Screening<Floats, 512>, Newest>(search, stream);
}

}  // namespace

void screen_as_turing(const Search& search, const Stream& stream) {
  screen_as<Generation::kTuring>(search, stream);
}

void screen_as_ampere(const Search& search, const Stream& stream) {
  screen_as<Generation::kAmpere>(search, stream);
}

}  // namespace tiepoint::matching
