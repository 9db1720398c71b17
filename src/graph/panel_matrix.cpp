#include "graph/panel_matrix.h"

#include <numeric>

#include "tiepoint/detail/threads.h"

namespace tiepoint::graph {

PanelMatrix::PanelMatrix(const Ordering& ordering, const Ties& ties, const Stream& stream) {
  const std::vector<Placement>& placements = ordering.placements;
  std::vector<std::vector<Index>> neighbours(placements.size());
  std::vector<std::size_t> first_columns{0};
  std::size_t values = 0;
  for (Index variable = 0; variable < placements.size(); ++variable) {
    const Placement& placement = placements[variable];
    Index own = 0;
    for (const Index earlier : neighbours[variable]) own += placements[earlier].rows;
    Index width = own + placement.rows;
    neighbours[variable].push_back(variable);
    for (const Tie& tie : ties[variable]) {
      neighbours[variable].push_back(tie.variable);
      neighbours[tie.variable].push_back(variable);
      width += placements[tie.variable].rows;
    }
    for (Index skipped = 0; skipped < placement.rows; skipped += Band::kMostRows) {
      const auto rows = min<Index>(placement.rows - skipped, Band::kMostRows);
      host_band_of_row.insert(host_band_of_row.end(), rows, static_cast<Index>(host_panels.size()));
      host_panels.push_back(
          {placement.first_row + skipped, rows, width, own, first_columns.back(), values});
      values += std::size_t{rows} * width;
    }
    first_columns.push_back(first_columns.back() + width);
  }
  host_columns.resize(first_columns.back());
  const auto list_columns = [&](std::size_t variable) {
    Index* next = host_columns.data() + first_columns[variable];
    for (const Index other : neighbours[variable]) {
      std::iota(next, next + placements[other].rows, placements[other].first_row);
      next += placements[other].rows;
    }
  };
  parallel_for(placements.size(), list_columns, 64);
  panels_ = to_device(host_panels, stream);
  band_of_row_ = to_device(host_band_of_row, stream);
  columns_ = to_device(host_columns, stream);
  values_ = Buffer<double>(values, stream);
}

}  // namespace tiepoint::graph
