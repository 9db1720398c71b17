// The kernels that form a sparse reduced matrix.
#pragma once

#include "graph/dense_kernels.h"

namespace tiepoint::graph {

/// A band's rows of the matrix, one after another, in the columns where they may have entries.
struct Panel {
  Index first_row;
  Index rows;
  Index width;
  Index own;  ///< Of its columns, the first that is of its own variable.
  std::size_t first_column;
  std::size_t first_value;
};

/// Both triangles of a symmetric matrix.
struct PanelView {
  const Panel* panels;
  const Index* band_of_row;
  const Index* columns;  ///< Rising for each panel.
  double* values;

  [[nodiscard]] TIEPOINT_INLINE double& at(const Panel& panel, Index row, Index place) const {
    return values[panel.first_value + std::size_t{row} * panel.width + place];
  }

  /// Where a column that is there stands among `count` that rise.
  TIEPOINT_INLINE static Index find(const Index* rising, Index count, Index column) {
    Index place = 0;
    for (; count > 1; count -= count / 2)
      place += rising[place + count / 2] <= column ? count / 2 : 0;
    return place;
  }
  [[nodiscard]] TIEPOINT_INLINE Index find(const Panel& panel, Index column) const {
    return find(columns + panel.first_column, panel.width, column);
  }
};

/// For MultiplyCouplings: a panel's columns from its own variable on. A variable that is shared by
/// all others, and comes last, thus has narrow strips.
struct UpperColumns {
  PanelView matrix;
  const Index* landmark_couplings;

  struct OfPart {
    const Index* landmark_couplings;
    const Index* columns;
    Index width;
    Index last = 0;

    [[nodiscard]] TIEPOINT_INLINE CouplingRange range(const Edge& edge) const {
      return {edge.coupling, landmark_couplings[edge.landmark + 1] - edge.coupling};
    }
    TIEPOINT_INLINE Index place(Index column) {
      ++last;  // A thread's columns mostly follow each other.
      if (last >= width || columns[last] != column) last = PanelView::find(columns, width, column);
      return last;
    }
  };

  [[nodiscard]] TIEPOINT_INLINE OfPart of(const Part& part) const {
    const Panel panel = matrix.panels[matrix.band_of_row[part.first_row]];
    return {landmark_couplings, matrix.columns + panel.first_column + panel.own,
            panel.width - panel.own};
  }
};

/// Writes a block of the damped H above the diagonal of a zeroed matrix, and with a variable's own
/// block its right-hand side.
struct CopyHessianBlocks {
  static constexpr std::size_t kGrain = 256;
  HessianView hessian;
  const double* descent;
  const double* scales;
  Damping damping;
  PanelView matrix;
  double* right_side;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const Block block = hessian.blocks[item];
    const Placement later = hessian.placements[block.row_variable];
    const Placement earlier = hessian.placements[block.col_variable];
    const bool is_own = block.row_variable == block.col_variable;
    Index row = earlier.first_row;
    for (int j = 0; j < earlier.dimension; ++j) {
      if (!is_free(earlier.free, j)) continue;
      const Panel panel = matrix.panels[matrix.band_of_row[row]];
      double* next = &matrix.at(panel, row - panel.first_row, matrix.find(panel, later.first_row));
      for (int i = 0; i < later.dimension; ++i) {
        if (!is_free(later.free, i)) continue;
        *next++ = hessian.values[block.first_value + i * earlier.dimension + j] +
                  (is_own && i == j ? damping.added(scales[earlier.first_coordinate + j]) : 0);
      }
      if (is_own) right_side[row] = descent[earlier.first_coordinate + j];
      ++row;
    }
  }
};

/// Takes a band's strips of one section from its panel and its right-hand side.
struct SubtractStrips {
  static constexpr int kGroupSize = 256;
  static constexpr int kLanes = Strips::kLanes;
  static constexpr std::size_t kGrain = 16;
  const Band* bands;
  Strips strips;
  PanelView matrix;
  double* right_side;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Band band = bands[item];
    if (band.first_part == band.end_part) return;
    const Panel panel = matrix.panels[item];
    const Index width = panel.width - panel.own;
    group.for_each(band.rows * width, [&](Index i) {
      const Index row = i / width;
      matrix.at(panel, row, panel.own + i % width) -=
          strips.sum<Group::kLanes>(band, width, row, i % width);
    });
    group.for_each(band.rows, [&](Index row) {
      double taken = 0;
      for (Index i = band.first_part; i < band.end_part; ++i) taken += strips.part_sums[i][row];
      right_side[band.first_row + row] -= taken;
    });
  }
};

/// Fills a panel's columns before its own variable's.
struct MirrorPanels {
  static constexpr int kGroupSize = 256;
  static constexpr std::size_t kGrain = 16;
  PanelView matrix;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    const Panel panel = matrix.panels[item];
    group.for_each(panel.own, [&](Index place) {
      const Index column = matrix.columns[panel.first_column + place];
      const Panel other = matrix.panels[matrix.band_of_row[column]];
      const double* from =
          &matrix.at(other, column - other.first_row, matrix.find(other, panel.first_row));
      for (Index row = 0; row < panel.rows; ++row) matrix.at(panel, row, place) = from[row];
    });
  }
};

}  // namespace tiepoint::graph
