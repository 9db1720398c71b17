// Making one model of pieces.
#pragma once

#include <span>
#include <vector>

#include "mapper/pieces.h"

namespace tiepoint {

struct Joints {
  std::vector<PointId> points;     ///< Those that now span two pieces.
  bool is_in_doubt = false;        ///< Close partners were refused, as where a piece is folded.
  std::vector<ImageGroup> others;  ///< What was removed, as it hangs together.
};

/// Brings the largest set of pieces that hang together into one frame, removes the others, and
/// joins a sample of the tracks across each border. Where the pieces form a loop, its gap is spread
/// over all its borders. That leaves a strain for an adjustment to even out.
Joints join_pieces(PartialModel& model, std::span<const Piece> pieces, const Stream& stream);

}  // namespace tiepoint
