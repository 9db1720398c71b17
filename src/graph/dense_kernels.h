// The kernels that form the reduced matrix.
#pragma once

#include "graph/schur_kernels.h"
#include "graph/tile_kernels.h"

namespace tiepoint::graph {

/// Each part's share of its band's rows of W Wᵀ, up to the diagonal. Rows are interleaved in packs
/// of as many as the device has lanes, so that lanes and threads both touch adjacent memory.
struct Strips {
  static constexpr int kLanes = 4;
  double* values;
  const std::size_t* starts;

  TIEPOINT_INLINE static constexpr std::size_t length(Index first_row, Index rows) {
    return std::size_t{first_row + rows} * ((rows + kLanes - 1) / kLanes * kLanes);
  }

  template <int N>
  TIEPOINT_INLINE static Pack<N> pack(Index width, int index, Index col) {
    return {(index * width + col) * std::size_t{N}};
  }
};

/// Fills the strips, and each part's share of W × whitened_descents.
struct MultiplyCouplings {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = Strips::kLanes;
  SchurView system;
  Strips strips;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Part part = system.parts[item];
    double* strip = strips.values + strips.starts[item];
    group.for_each(Strips::length(part.first_row, part.rows), [&](std::size_t i) { strip[i] = 0; });
    if (part.rows <= 4) return accumulate<4>(group, item, strip);
    if (part.rows <= 6) return accumulate<6>(group, item, strip);
    accumulate<Band::kMostRows>(group, item, strip);
  }

 private:
  /// Rows beyond the band's own repeat its last one, into the strip's padding.
  template <int Rows, class Group>
  TIEPOINT_INLINE void accumulate(Group& group, std::size_t item, double* strip) const {
    const Part part = system.parts[item];
    constexpr int kN = Group::kLanes;
    constexpr int kPacks = (Rows + kN - 1) / kN;
    constexpr Index kAhead = 4;
    using T = Wide<double, kN>;
    const Index width = part.first_row + part.rows;
    Vector<T, kPacks> descent{};
    for (Index at = part.first_edge; at < part.end_edge; ++at) {
      const Edge coming = system.edges[min(at + kAhead, part.end_edge - 1)];
      prefetch(system.couplings + coming.landmark_coupling,
               coming.coupling + part.rows - coming.landmark_coupling);
      prefetch(system.whitened_descents + coming.landmark, 1);
      const Edge edge = system.edges[at];
      const Coupling* own = system.couplings + edge.coupling + part.skipped_rows;
      Matrix<T, kPacks, 3> left;
      TIEPOINT_UNROLL
      for (int i = 0; i < kPacks * 3; ++i) {
        left[i] = convert<double>(Pack<kN>{std::size_t{kN} * (i / 3)}.gather([&](std::size_t row) {
          return own[min<std::size_t>(row, part.rows - 1)].weights[i % 3];
        }));
      }
      descent += left * system.whitened_descents[edge.landmark].template cast<T>();
      const Coupling* others = system.couplings + edge.landmark_coupling;
      group.sync();
      group.for_each(static_cast<Index>(own - others) + part.rows, [&](Index i) {
        const Coupling other = others[i];
        const Vec3d right = other.weights.cast<double>();
        T sums[kPacks];
        TIEPOINT_UNROLL
        for (int k = 0; k < kPacks; ++k) {
          sums[k] = Strips::pack<kN>(width, k, other.row).load(strip) + left(k, 0) * right[0] +
                    left(k, 1) * right[1] + left(k, 2) * right[2];
        }
        TIEPOINT_UNROLL
        for (int k = 0; k < kPacks; ++k)
          Strips::pack<kN>(width, k, other.row).store(strip, sums[k]);
      });
    }
    if (group.rank() != 0) return;
    TIEPOINT_UNROLL
    for (int k = 0; k < kPacks; ++k) {
      Strips::pack<kN>(1, k, 0).store(system.part_sums[item].entries, descent[k]);
    }
  }
};

/// Writes a row of H − W Wᵀ, and its right-hand side, into zeroed tiles.
struct AssembleRow {
  static constexpr int kGroupSize = 1024;
  static constexpr int kLanes = Strips::kLanes;
  static constexpr std::size_t kGrain = 32;
  SchurView system;
  Strips strips;
  const double* descent;
  TileView matrix;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    constexpr int kN = Group::kLanes;
    const auto row = static_cast<Index>(item);
    const Band band = system.bands[system.band_of_row[row]];
    const auto within = static_cast<int>(row - band.first_row);
    const std::size_t stride = Strips::length(band.first_row, band.rows);
    const double* first = strips.values + strips.starts[band.first_part] + within % kN;
    group.for_each(row + 1, [&](Index col) {
      const double* values =
          first + Strips::pack<kN>(band.first_row + band.rows, within / kN, col).first;
      // Several loads at once, as a variable that many views share has hundreds of parts.
      constexpr Index kAtOnce = 16;
      const Index parts = band.end_part - band.first_part;
      double sum = 0;
      Index part = 0;
      for (; part + kAtOnce <= parts; part += kAtOnce) {
        double some[kAtOnce];
        TIEPOINT_UNROLL
        for (Index i = 0; i < kAtOnce; ++i) some[i] = values[(part + i) * stride];
        TIEPOINT_UNROLL
        for (Index i = 0; i < kAtOnce; ++i) sum -= some[i];
      }
      for (; part < parts; ++part) sum -= values[part * stride];
      matrix.at(row, col) = sum;
    });
    group.sync();
    system.hessian.for_each_entry(group, row, system.damping, [&](Index col, double value) {
      if (col <= row) matrix.at(row, col) += value;
    });
    if (group.rank() == 0) matrix.at(matrix.size, row) = descent[row];
  }
};

}  // namespace tiepoint::graph
