// Making one model of pieces.
#pragma once

#include <span>
#include <vector>

#include "mapper/pieces.h"

namespace tiepoint {

struct Joints {
  std::vector<PointId> points;     ///< Those that now span two pieces.
  std::vector<ImageGroup> others;  ///< What was removed, as it hangs together.
  /// The matches of the best pair of close partners that was refused, as where a piece is folded.
  std::size_t worst_refusal = 0;
};

/// Brings the largest set of pieces that hang together into one frame, removes the others, and
/// joins a sample of the tracks across each border. Where the pieces form a loop, its gap is spread
/// over all its borders. That leaves a strain for an adjustment to even out. If no piece
/// is likely to be folded, close partners close a loop across the wider a gap, the longer it is.
Joints join_pieces(PartialModel& model, std::span<const Piece> pieces, bool trusts_pieces,
                   const Stream& stream);

}  // namespace tiepoint
