// A reduced matrix in which few of the kept variables share a landmark.
#pragma once

#include <vector>

#include "graph/edges.h"
#include "graph/panel_kernels.h"

namespace tiepoint::graph {

class PanelMatrix {
 public:
  /// Has a panel for each band of the Edges, with the entries that `ties` call for.
  PanelMatrix(const Ordering& ordering, const Ties& ties, const Stream& stream);

  [[nodiscard]] PanelView view() {
    return {panels_.data(), band_of_row_.data(), columns_.data(), values_.data()};
  }
  [[nodiscard]] std::span<double> values() { return values_; }

  std::vector<Panel> host_panels;
  std::vector<Index> host_band_of_row;
  std::vector<Index> host_columns;

 private:
  Buffer<Panel> panels_;
  Buffer<Index> band_of_row_;
  Buffer<Index> columns_;
  Buffer<double> values_;
};

}  // namespace tiepoint::graph
