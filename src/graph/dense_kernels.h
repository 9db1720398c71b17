// The kernels that form the reduced matrix.
#pragma once

#include "graph/coupling_kernels.h"
#include "graph/hessian_kernels.h"
#include "graph/tile_kernels.h"

namespace tiepoint::graph {

using BandVector = Vector<double, Band::kMostRows>;

/// Each part's share of its band's rows of W Wᵀ, in some columns. Rows are interleaved in packs of
/// as many as the device has lanes, so that lanes and threads both touch adjacent memory.
struct Strips {
  static constexpr int kLanes = 4;
  double* values;
  const std::size_t* starts;
  BandVector* part_sums;  ///< Its share of W × whitened_descents.

  TIEPOINT_INLINE static constexpr std::size_t length(Index width, Index rows) {
    return std::size_t{width} * ((rows + kLanes - 1) / kLanes * kLanes);
  }

  /// Of one entry, over a band's parts.
  template <int N>
  [[nodiscard]] TIEPOINT_INLINE double sum(const Band& band, Index width, Index row,
                                           Index col) const {
    const Index parts = band.end_part - band.first_part;
    if (parts == 0) return 0;  // Then there may be no values to point into.
    const std::size_t stride = length(width, band.rows);
    const double* first =
        values + starts[band.first_part] + row % N + pack<N>(width, row / N, col).first;
    // Several loads at once, as a variable that many views share has hundreds of parts.
    constexpr Index kAtOnce = 16;
    double total = 0;
    Index part = 0;
    for (; part + kAtOnce <= parts; part += kAtOnce) {
      double some[kAtOnce];
      TIEPOINT_UNROLL
      for (Index i = 0; i < kAtOnce; ++i) some[i] = first[(part + i) * stride];
      TIEPOINT_UNROLL
      for (Index i = 0; i < kAtOnce; ++i) total += some[i];
    }
    for (; part < parts; ++part) total += first[part * stride];
    return total;
  }

  template <int N>
  TIEPOINT_INLINE static Pack<N> pack(Index width, int index, Index col) {
    return {(index * width + col) * std::size_t{N}};
  }
};

struct CouplingRange {
  Index first;
  Index count;
};

/// For MultiplyCouplings: all columns up to a band's diagonal.
struct LowerColumns {
  struct OfPart {
    Index width;
    Index end;  ///< Of the band, among its variable's rows.

    /// The couplings of an edge's landmark that fall in these columns.
    [[nodiscard]] TIEPOINT_INLINE CouplingRange range(const Edge& edge) const {
      return {edge.landmark_coupling, edge.coupling + end - edge.landmark_coupling};
    }
    [[nodiscard]] TIEPOINT_INLINE Index place(Index column) const { return column; }
  };

  [[nodiscard]] TIEPOINT_INLINE OfPart of(const Part& part) const {
    return {part.first_row + part.rows, part.skipped_rows + part.rows};
  }
};

/// Fills the strips.
template <class Weight, class Columns>
struct MultiplyCouplings {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = Strips::kLanes;
  const Part* parts;
  const Edge* edges;
  const Coupling<Weight>* couplings;
  const Vec3<Weight>* whitened_descents;
  Columns columns;
  Strips strips;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Part part = parts[item];
    double* strip = strips.values + strips.starts[item];
    group.for_each(Strips::length(columns.of(part).width, part.rows),
                   [&](std::size_t i) { strip[i] = 0; });
    if (part.rows <= 4) return accumulate<4>(group, item, strip);
    if (part.rows <= 6) return accumulate<6>(group, item, strip);
    accumulate<Band::kMostRows>(group, item, strip);
  }

 private:
  /// Rows beyond the band's own repeat its last one, into the strip's padding.
  template <int Rows, class Group>
  TIEPOINT_INLINE void accumulate(Group& group, std::size_t item, double* strip) const {
    const Part part = parts[item];
    constexpr int kN = Group::kLanes;
    constexpr int kPacks = (Rows + kN - 1) / kN;
    constexpr Index kAhead = 4;
    using T = Wide<double, kN>;
    auto own_columns = columns.of(part);
    const Index width = own_columns.width;
    Vector<T, kPacks> descent{};
    for (Index at = part.first_edge; at < part.end_edge; ++at) {
      const Edge coming = edges[min(at + kAhead, part.end_edge - 1)];
      const CouplingRange soon = own_columns.range(coming);
      prefetch(couplings + soon.first, soon.count);
      prefetch(whitened_descents + coming.landmark, 1);
      const Edge edge = edges[at];
      const Coupling<Weight>* own = couplings + edge.coupling + part.skipped_rows;
      Matrix<T, kPacks, 3> left;
      TIEPOINT_UNROLL
      for (int i = 0; i < kPacks * 3; ++i) {
        left[i] = convert<double>(Pack<kN>{std::size_t{kN} * (i / 3)}.gather([&](std::size_t row) {
          return own[min<std::size_t>(row, part.rows - 1)].weights[i % 3];
        }));
      }
      descent += left * whitened_descents[edge.landmark].template cast<T>();
      const CouplingRange others = own_columns.range(edge);
      group.sync();
      group.for_each(others.count, [&](Index i) {
        const Coupling<Weight> other = couplings[others.first + i];
        const Index col = own_columns.place(other.row);
        const Vec3d right = other.weights.template cast<double>();
        T sums[kPacks];
        TIEPOINT_UNROLL
        for (int k = 0; k < kPacks; ++k) {
          sums[k] = Strips::pack<kN>(width, k, col).load(strip) + left(k, 0) * right[0] +
                    left(k, 1) * right[1] + left(k, 2) * right[2];
        }
        TIEPOINT_UNROLL
        for (int k = 0; k < kPacks; ++k) Strips::pack<kN>(width, k, col).store(strip, sums[k]);
      });
    }
    if (group.rank() != 0) return;
    TIEPOINT_UNROLL
    for (int k = 0; k < kPacks; ++k) {
      Strips::pack<kN>(1, k, 0).store(strips.part_sums[item].entries, descent[k]);
    }
  }
};

/// Writes a row of H − W Wᵀ, and its right-hand side, into zeroed tiles.
struct AssembleRow {
  static constexpr int kGroupSize = 1024;
  static constexpr int kLanes = Strips::kLanes;
  static constexpr std::size_t kGrain = 32;
  HessianView hessian;
  const double* descent;
  const double* scales;
  Damping damping;
  const Index* coordinate_of_row;
  const Index* row_of_coordinate;
  const Band* bands;
  const Index* band_of_row;
  Strips strips;
  TileView matrix;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const auto row = static_cast<Index>(item);
    const Band band = bands[band_of_row[row]];
    const Index within = row - band.first_row;
    group.for_each(row + 1, [&](Index col) {
      matrix.at(row, col) =
          -strips.sum<Group::kLanes>(band, band.first_row + band.rows, within, col);
    });
    group.sync();
    add_hessian(group, row, band.variable);
    double taken = 0;
    group.for_each(band.end_part - band.first_part,
                   [&](Index i) { taken += strips.part_sums[band.first_part + i][within]; });
    taken = group.sum(taken);
    if (group.rank() == 0) matrix.at(matrix.size, row) = descent[coordinate_of_row[row]] - taken;
  }

 private:
  template <class Group>
  TIEPOINT_INLINE void add_hessian(Group& group, Index row, Index variable) const {
    const Index own = coordinate_of_row[row] - hessian.placements[variable].first_coordinate;
    const Index first = hessian.row_starts[variable];
    const auto widest = static_cast<Index>(hessian.widest);
    group.for_each((hessian.row_starts[variable + 1] - first) * widest, [&](Index i) {
      const Block block = hessian.blocks[first + i / widest];
      const Placement other = hessian.placements[block.col_variable];
      if (i % widest >= other.dimension) return;
      const Index col = row_of_coordinate[other.first_coordinate + i % widest];
      if (col > row) return;
      const double value = hessian.values[block.first_value + own * other.dimension + i % widest];
      matrix.at(row, col) +=
          value + (col == row ? damping.added(scales[coordinate_of_row[row]]) : 0);
    });
  }
};

/// From the rows' solution to the kept part of a step.
struct SpreadRows {
  const Index* row_of_coordinate;
  const double* solution;
  double* step;

  TIEPOINT_HD void operator()(std::size_t i) const {
    step[i] = row_of_coordinate[i] == kNoIndex ? 0 : solution[row_of_coordinate[i]];
  }
};

}  // namespace tiepoint::graph
