// Dense symmetric positive definite systems, on either device.
#pragma once

#include <span>
#include <vector>

#include "graph/tile_kernels.h"
#include "tiepoint/buffer.h"

namespace tiepoint::graph {

/// The diagonal blocks of a matrix that some variables own: each `rows` × `rows`, one after
/// another.
using DiagonalBlocks = std::vector<double>;

class TiledCholesky {
 public:
  TiledCholesky(Index size, const Stream& stream);

  /// Zeroes the system, which the caller then writes through the view.
  TileView reset();

  /// Factorises in place, and returns the solution in device memory. If the matrix is not positive
  /// definite, that is not finite.
  const double* solve();

  /// After solve(): blocks of the inverse, at a cost that grows as the cube of the rows from the
  /// first block's to the end. Synchronises the stream.
  [[nodiscard]] DiagonalBlocks inverse_blocks(std::span<const Placement> blocks) const;

 private:
  TileView view_;
  Buffer<Tile> tiles_;
  Buffer<double> solution_;
};

}  // namespace tiepoint::graph
