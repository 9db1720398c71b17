#include "graph/tiled_cholesky.h"

#include "compute/algorithms.h"
#include "compute/for_each.h"

namespace tiepoint::graph {

TiledCholesky::TiledCholesky(Index size, const Stream& stream)
    : view_{nullptr, size},
      tiles_(packed_index(view_.side(), 0), stream),
      solution_(std::size_t{view_.side()} * kTileSide, stream) {
  view_.tiles = tiles_.data();
}

TileView TiledCholesky::reset() {
  fill_bytes(tiles_, 0, tiles_.stream());
  for_each(solution_.size() - view_.size, PadTiles{view_}, tiles_.stream());
  return view_;
}

const double* TiledCholesky::solve() {
  const Stream& stream = tiles_.stream();
  const Index side = view_.side();
  for (Index col = 0; col < side; ++col) {
    for_each(col == 0 ? 1 : packed_index(side - col, 0), UpdateTrailingTiles{{}, view_, col},
             stream);
    for_each(side - col - 1, SolvePanelTiles{{}, view_, col}, stream);
  }
  for (Index done = side; done > 0; --done) {
    for_each(done, SubstituteTiles{view_, done, solution_.data()}, stream);
  }
  return solution_.data();
}

DiagonalBlocks TiledCholesky::inverse_blocks(std::span<const Placement> blocks) const {
  if (blocks.empty()) return {};
  const Index first = blocks.front().first_row / kTileSide;
  const Index skipped = first * kTileSide;
  TileView inverse{nullptr, view_.size - skipped};
  Buffer<Tile> tiles(packed_index(inverse.side(), 0), tiles_.stream());
  inverse.tiles = tiles.data();
  for_each(inverse.side(), InvertFactorTiles{{}, view_, first, inverse}, tiles.stream());
  std::vector<Tile> host = to_host(tiles);
  inverse.tiles = host.data();

  const auto entry = [&](Index row, Index col) {
    return inverse.tile(col / kTileSide, row / kTileSide)(row % kTileSide, col % kTileSide);
  };
  DiagonalBlocks result;
  for (const Placement& block : blocks) {
    for (Index i = 0; i < block.rows * block.rows; ++i) {
      const Index a = block.first_row - skipped + i / block.rows;
      const Index b = block.first_row - skipped + i % block.rows;
      double sum = 0;
      for (Index col = max(a, b); col < inverse.size; ++col) sum += entry(a, col) * entry(b, col);
      result.push_back(sum);
    }
  }
  return result;
}

}  // namespace tiepoint::graph
