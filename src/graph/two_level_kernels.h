// The kernels of conjugate gradients on a PanelView, with a coarse level in their preconditioner.
#pragma once

#include "graph/panel_kernels.h"

namespace tiepoint::graph {

using BandMatrix = Matrix<double, Band::kMostRows, Band::kMostRows>;
using BandFactor = Cholesky<double, Band::kMostRows>;

/// A band's rows of a vector, padded with zeros.
TIEPOINT_INLINE BandVector load_band(const Panel& panel, const double* vector) {
  BandVector own;
  TIEPOINT_UNROLL
  for (Index i = 0; i < Band::kMostRows; ++i)
    own[i] = i < panel.rows ? vector[panel.first_row + i] : 0;
  return own;
}

TIEPOINT_INLINE void store_band(const Panel& panel, const BandVector& own, double* vector) {
  TIEPOINT_UNROLL
  for (Index i = 0; i < Band::kMostRows; ++i) {
    if (i < panel.rows) vector[panel.first_row + i] = own[i];
  }
}

/// Each band's block on the diagonal, padded with the identity.
struct FactoriseBands {
  static constexpr std::size_t kGrain = 256;
  PanelView matrix;
  BandFactor* factors;

  TIEPOINT_HD void operator()(std::size_t band) const {
    const Panel panel = matrix.panels[band];
    const Index first = matrix.find(panel, panel.first_row);
    BandMatrix block = BandMatrix::identity();
    for (Index i = 0; i < square(panel.rows); ++i) {
      block(i / panel.rows, i % panel.rows) =
          matrix.at(panel, i / panel.rows, first + i % panel.rows);
    }
    factors[band] = BandFactor(block);
  }
};

/// The entries that two bands share.
struct FineBlock {
  Index band;
  Index other;
  Index place;  ///< Of the other's first row, among the band's columns.
};

/// Pᵀ S P, where a band's rows of P are the modes of its cluster. An item is one column of a block.
struct CoarsenBlocks {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 16;
  PanelView matrix;
  const BandMatrix* modes;
  const Index* starts;
  const FineBlock* blocks;
  BandVector* columns;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Index first = starts[item / Band::kMostRows];
    const auto mode = static_cast<int>(item % Band::kMostRows);
    BandVector sums{};
    group.for_each(starts[item / Band::kMostRows + 1] - first, [&](Index i) {
      const FineBlock block = blocks[first + i];
      const Panel panel = matrix.panels[block.band];
      const Index count = matrix.panels[block.other].rows;
      for (Index row = 0; row < panel.rows; ++row) {
        const double* entries = &matrix.at(panel, row, block.place);
        double product = 0;
        for (Index k = 0; k < count; ++k) product += entries[k] * modes[block.other](k, mode);
        sums += modes[block.band].row(row) * product;
      }
    });
    TIEPOINT_UNROLL
    for (int i = 0; i < Band::kMostRows; ++i) sums[i] = group.sum(sums[i]);
    if (group.rank() == 0) columns[item] = sums;
  }
};

/// product = S direction, and each band's share of directionᵀ product.
struct MultiplyPanels {
  static constexpr int kGroupSize = 128;
  static constexpr int kLanes = 4;
  static constexpr std::size_t kGrain = 32;
  PanelView matrix;
  const double* direction;
  double* product;
  double* curvatures;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t band) const {
    const Panel panel = matrix.panels[band];
    const Index* columns = matrix.columns + panel.first_column;
    Wide<double, Group::kLanes> sums[Band::kMostRows]{};
    group.for_each_pack(0, panel.width, [&](auto pack) {
      const auto x = pack.keep(pack.gather([&](std::size_t i) { return direction[columns[i]]; }));
      TIEPOINT_UNROLL
      for (Index row = 0; row < Band::kMostRows; ++row) {
        if (row < panel.rows) sums[row] += pack.load(&matrix.at(panel, row, 0)) * x;
      }
    });
    BandVector own{};
    TIEPOINT_UNROLL
    for (Index row = 0; row < Band::kMostRows; ++row) {
      if (row < panel.rows) own[row] = group.sum(sums[row]);
    }
    if (group.rank() != 0) return;
    store_band(panel, own, product);
    curvatures[band] = dot(own, load_band(panel, direction));
  }
};

/// What the coarse level needs of a cluster's residual r.
struct Restricted {
  BandVector residual;  ///< Pᵀ r
  double size;          ///< rᵀ D⁻¹ r
};

/// Moves along the direction by size / curvature, unless there is no curvature to read, and leaves
/// D⁻¹ residual in `product`. An item is a cluster.
struct AdvanceClusters {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 16;
  const Panel* panels;
  const Index* starts;
  const Index* members;
  const BandMatrix* modes;
  const BandFactor* factors;
  double size;
  const double* curvature;
  const double* direction;
  double* solution;
  double* residual;
  double* product;
  Restricted* restricted;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t cluster) const {
    // A matrix that is not positive definite must show.
    const double length = curvature == nullptr ? 0 : size / square(sqrt(*curvature));
    Restricted sums{};
    group.for_each(starts[cluster + 1] - starts[cluster], [&](Index i) {
      const Index band = members[starts[cluster] + i];
      const Panel panel = panels[band];
      BandVector rest = load_band(panel, residual);
      if (curvature != nullptr) {
        rest -= load_band(panel, product) * length;
        store_band(panel, rest, residual);
        store_band(panel, load_band(panel, solution) + load_band(panel, direction) * length,
                   solution);
      }
      const BandVector solved = factors[band].solve(rest);
      store_band(panel, solved, product);
      sums.residual += modes[band].transposed() * rest;
      sums.size += dot(rest, solved);
    });
    TIEPOINT_UNROLL
    for (int i = 0; i < Band::kMostRows; ++i) sums.residual[i] = group.sum(sums.residual[i]);
    sums.size = group.sum(sums.size);
    if (group.rank() == 0) restricted[cluster] = sums;
  }
};

/// direction = D⁻¹ residual + P coarse + keep × direction
struct TurnBands {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  const Panel* panels;
  const Index* cluster_of_band;
  const BandMatrix* modes;
  const BandVector* coarse;
  const double* solved;
  double keep;
  double* direction;

  TIEPOINT_HD void operator()(std::size_t band) const {
    const Panel panel = panels[band];
    BandVector own = load_band(panel, solved) + modes[band] * coarse[cluster_of_band[band]];
    if (keep != 0) own += load_band(panel, direction) * keep;
    store_band(panel, own, direction);
  }
};

}  // namespace tiepoint::graph
