// Runs the instructions of compute capability 7.5 on whichever GPU is there.
#include "matching/screen_launch.cuh"

namespace tiepoint::matching {

/// For rows of 128 bytes, 512 bits or 128 floats.
void screen_as_turing(const Search& search, const Stream& stream) {
  if (search.tiles == 0) return;
  if (search.format.kind == Kind::kBytes)
    launch_screen<Screening<Bytes, 128>, true>(search, stream);
  if (search.format.kind == Kind::kBits) launch_screen<Screening<Bits, 64>, true>(search, stream);
  if (search.format.kind == Kind::kFloats)
    launch_screen<Screening<Floats, 512>, true>(search, stream);
}

}  // namespace tiepoint::matching
