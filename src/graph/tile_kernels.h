// The kernels of a dense Cholesky factorisation in tiles.
#pragma once

#include "graph/layout.h"
#include "tiepoint/detail/kernel.h"

namespace tiepoint::graph {

inline constexpr int kTileSide = 32;

/// Stored by columns.
struct alignas(16) Tile {
  static constexpr int kSize = kTileSide * kTileSide;
  double entries[kSize];

  TIEPOINT_INLINE double& operator()(Index row, Index col) {
    return entries[col * kTileSide + row];
  }
  TIEPOINT_INLINE double operator()(Index row, Index col) const {
    return entries[col * kTileSide + row];
  }
};

/// The tiles on and below the diagonal of a matrix of `size` rows, which is followed by its
/// right-hand side as one more row, and then by the identity. Factorising it thus substitutes
/// forward too. A diagonal tile is replaced by the inverse of its factor.
struct TileView {
  /// The root of the diagonal entry in the right-hand side's row: too large for anything to change.
  static constexpr double kAnchor = 0x1p300;
  Tile* tiles;
  Index size;

  [[nodiscard]] TIEPOINT_INLINE Index side() const { return size / kTileSide + 1; }
  [[nodiscard]] TIEPOINT_INLINE Tile& tile(Index row, Index col) const {
    return tiles[packed_index(row, col)];
  }
  /// For col ≤ row.
  [[nodiscard]] TIEPOINT_INLINE double& at(Index row, Index col) const {
    return tile(row / kTileSide, col / kTileSide)(row % kTileSide, col % kTileSide);
  }
};

/// What the kernels that multiply tiles have in common.
struct TileKernel {
  static constexpr int kGroupSize = 256;
  static constexpr int kLanes = 4;
  struct Shared {
    Tile left;
    Tile right;
  };

  /// c = a bᵀ, or c −= a bᵀ. Without Subtract, c may be a. The group may use c afterwards.
  template <bool Subtract, class Group>
  TIEPOINT_INLINE static void multiply(Group& group, const Tile& a, const Tile& b, Tile& c) {
    if constexpr (Subtract && Group::kSize == 1) {
      multiply_patches<Subtract>(group, a, b, c);
    } else {
      Shared& near = group.shared();
      group.for_each(Tile::kSize, [&](int i) {
        near.left.entries[i] = a.entries[i];
        near.right.entries[i] = b.entries[i];
      });
      group.sync();
      multiply_patches<Subtract>(group, near.left, near.right, c);
      group.sync();
    }
  }

 private:
  template <bool Subtract, class Group>
  TIEPOINT_INLINE static void multiply_patches(Group& group, const Tile& a, const Tile& b,
                                               Tile& c) {
    using Rows = Pack<Group::kLanes>;
    constexpr int kPacks = Group::kLanes > 1 ? 2 : 1;
    constexpr int kRows = kPacks * Group::kLanes;
    constexpr int kCols = 4;
    group.for_each(Tile::kSize / (kRows * kCols), [&](int patch) {
      const int row = patch % (kTileSide / kRows) * kRows;
      const int col = patch / (kTileSide / kRows) * kCols;
      const auto pack = [row](int i, int column) {
        return Rows{static_cast<std::size_t>(column * kTileSide + row + i * Group::kLanes)};
      };
      Matrix<Wide<double, Group::kLanes>, kPacks, kCols> sums{};
      TIEPOINT_UNROLL
      for (int k = 0; k < kTileSide; ++k) {
        TIEPOINT_UNROLL
        for (int i = 0; i < kPacks * kCols; ++i) {
          sums[i] += pack(i / kCols, k).load(a.entries) * b(col + i % kCols, k);
        }
      }
      TIEPOINT_UNROLL
      for (int i = 0; i < kPacks * kCols; ++i) {
        const Rows target = pack(i / kCols, col + i % kCols);
        target.store(c.entries, Subtract ? target.load(c.entries) - sums[i] : sums[i]);
      }
    });
  }
};

struct PadTiles {
  TileView matrix;

  TIEPOINT_HD void operator()(std::size_t i) const {
    const Index row = matrix.size + static_cast<Index>(i);
    matrix.at(row, row) = i == 0 ? square(TileView::kAnchor) : 1;
  }
};

/// Subtracts the column of tiles before `first` from all that follows, and finishes tile
/// (first, first). A matrix that is not positive definite leaves NaN there.
struct UpdateTrailingTiles : TileKernel {
  static constexpr std::size_t kGrain = 8;
  TileView matrix;
  Index first;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    auto row = static_cast<Index>((sqrt(8.0F * static_cast<float>(item) + 1.5F) - 1) / 2);
    if (packed_index(row, 0) > item) --row;
    const Index col = static_cast<Index>(item) - packed_index(row, 0);
    Tile& tile = matrix.tile(first + row, first + col);
    if (first > 0) {
      multiply<true>(group, matrix.tile(first + row, first - 1),
                     matrix.tile(first + col, first - 1), tile);
    }
    if (item == 0) invert_factor(group, tile);
  }

 private:
  /// Gauss-Jordan elimination. The lower triangle holds the part still to eliminate, and the upper
  /// the transposed inverse of the unit factor so far.
  template <class Group>
  TIEPOINT_INLINE static void invert_factor(Group& group, Tile& tile) {
    Tile& work = group.shared().left;
    const auto for_each_entry = [&](auto body) {
      group.sync();
      group.for_each(Index{Tile::kSize}, [&](Index i) { body(i % kTileSide, i / kTileSide); });
    };
    for_each_entry([&](Index row, Index col) { work(row, col) = row >= col ? tile(row, col) : 0; });
    for (Index pivot = 0; pivot + 1 < kTileSide; ++pivot) {
      group.sync();
      const double inverse = 1 / work(pivot, pivot);
      group.for_each((kTileSide - 1 - pivot) * kTileSide, [&](Index i) {
        const Index row = i % kTileSide;
        const Index col = pivot + 1 + i / kTileSide;
        if (row > pivot && row < col) return;
        work(row, col) -= work(col, pivot) * inverse * (row == pivot ? 1 : work(row, pivot));
      });
    }
    for_each_entry([&](Index row, Index col) {
      const double unit = row == col ? 1 : work(col, row);
      tile(row, col) = row >= col ? unit / sqrt(work(row, row)) : 0;
    });
  }
};

/// Finishes the tiles below (col, col).
struct SolvePanelTiles : TileKernel {
  static constexpr std::size_t kGrain = 8;
  TileView matrix;
  Index col;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    Tile& tile = matrix.tile(col + 1 + static_cast<Index>(item), col);
    multiply<false>(group, tile, matrix.tile(col, col), tile);
  }
};

/// One step of the substitution backward: takes the solution's tile `done` out of those before it,
/// and finishes the one next to it. It starts at one past the last.
struct SubstituteTiles {
  static constexpr int kGroupSize = kTileSide;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 64;
  struct Shared {
    double rest[kTileSide];
  };
  TileView matrix;
  Index done;
  double* solution;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const auto index = static_cast<Index>(item);
    double* own = solution + item * kTileSide;
    double* rest = group.shared().rest;
    group.for_each(Index{kTileSide}, [&](Index i) {
      if (done == matrix.side()) {
        rest[i] = index * kTileSide + i == matrix.size ? -TileView::kAnchor : 0;
      } else {
        rest[i] = own[i] - dot_column(matrix.tile(done, index), i, solution + done * kTileSide);
      }
    });
    group.sync();
    group.for_each(Index{kTileSide}, [&](Index i) {
      own[i] = index + 1 == done ? dot_column(matrix.tile(index, index), i, rest) : rest[i];
    });
  }

 private:
  TIEPOINT_INLINE static double dot_column(const Tile& tile, Index col, const double* x) {
    double sum = 0;
    TIEPOINT_UNROLL
    for (Index row = 0; row < kTileSide; ++row) sum += tile(row, col) * x[row];
    return sum;
  }
};

/// The tiles of L⁻ᵀ from (first, first) on, transposed in their places as `inverse` has no upper
/// ones. A group takes a row of them.
struct InvertFactorTiles : TileKernel {
  TileView matrix;
  Index first;
  TileView inverse;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const auto row = static_cast<Index>(item);
    for (Index col = row; first + col < matrix.side(); ++col) {
      Tile& tile = inverse.tile(col, row);
      group.for_each(Tile::kSize, [&](int i) {
        tile.entries[i] = col == row && i % (kTileSide + 1) == 0 ? 1 : 0;
      });
      group.sync();
      for (Index k = row; k < col; ++k) {
        multiply<true>(group, inverse.tile(k, row), matrix.tile(first + col, first + k), tile);
      }
      multiply<false>(group, tile, matrix.tile(first + col, first + col), tile);
    }
  }
};

}  // namespace tiepoint::graph
