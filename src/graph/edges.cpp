#include "graph/edges.h"

#include "compute/algorithms.h"
#include "core/fail.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::graph {

Edges::Edges(const Graph& graph, const Ordering& ordering) {
  const Stream& stream = graph.stream();
  const Index landmark_count = graph.landmarks() == nullptr ? 0 : graph.landmarks()->size();
  const auto variable_count = static_cast<Index>(ordering.placements().size());
  const int shift = bits_below(variable_count);

  Buffer<Key> keys = list_link_keys(graph, ordering, shift);
  const Buffer<Index> origins = sort_keys(keys, shift + bits_below(landmark_count), stream);
  const Buffer<Index> edge_starts = find_runs(keys, stream);
  const std::size_t count = edge_starts.size() - 1;
  const SortedLinks sorted{keys.data(), edge_starts.data(), shift};

  Buffer<Index> edge_couplings(count + 1, stream);
  Buffer<Key> landmarks(count, stream);
  Buffer<Key> variables(count, stream);
  fill_bytes(edge_couplings.span().last(1), 0, stream);
  for_each(count,
           DescribeEdges{sorted, ordering.device_placements(), edge_couplings.data(),
                         landmarks.data(), variables.data()},
           stream);
  exclusive_scan(edge_couplings, stream);
  landmark_couplings = find_groups(landmarks, 0, landmark_count, stream);
  for_each(landmark_couplings.size(), LookUp{edge_couplings.data(), landmark_couplings.data()},
           stream);
  links = Buffer<Link>(keys.size(), stream);
  for_each(count, WriteLinks{sorted, origins.data(), edge_couplings.data(), links.data()}, stream);

  const Buffer<Index> order = sort_keys(variables, shift, stream);
  by_variable = Buffer<Edge>(count, stream);
  for_each(count,
           WriteEdges{order.data(), landmarks.data(), landmark_couplings.data(),
                      edge_couplings.data(), by_variable.data()},
           stream);
  divide(ordering, to_host(find_groups(variables, 0, variable_count, stream)), stream);
}

Buffer<Key> Edges::list_link_keys(const Graph& graph, const Ordering& ordering, int shift) {
  std::size_t count = 0;
  std::size_t most_couplings = 0;
  for (const auto& batch : graph.batches()) {
    const BatchIndex& index = batch->index();
    first_links.push_back(count);
    count += index.landmarks.size() * index.kept_sets.size();
    most_couplings += index.landmarks.size() * index.kept_columns;
  }
  if (most_couplings >= std::size_t{1} << 31U) {
    fail(
        "the factors on landmarks have {} other columns in all, and the limit is 2³¹: split the "
        "graph",
        most_couplings);
  }
  Buffer<Key> keys(count, graph.stream());
  for (std::size_t i = 0; i < first_links.size(); ++i) {
    const BatchIndex& index = graph.batches()[i]->index();
    if (index.landmark_set == nullptr) continue;
    for (std::size_t slot = 0; slot < index.kept_sets.size(); ++slot) {
      for_each(index.run_count(),
               ListLinkKeys{index.run_starts.data(), index.run_variables.data() + slot,
                            index.kept_sets.size(), ordering.first_variable(index.kept_sets[slot]),
                            index.landmarks.data(), index.places.data(), shift,
                            keys.data() + first_links[i] + slot},
               graph.stream());
    }
  }
  return keys;
}

void Edges::divide(const Ordering& ordering, std::span<const Index> variable_edges,
                   const Stream& stream) {
  // Enough parts to fill the device, and no more, as a dense solve gives each its own sums.
  const Index edges = variable_edges.back();
  const Index longest = stream.is_cuda() ? max(edges / 3072, 32U) : max(edges / 64, 2048U);
  std::vector<Band> host_bands;
  std::vector<Index> host_band_of_row;
  for (std::size_t variable = 0; variable < ordering.placements().size(); ++variable) {
    const Placement& placement = ordering.placements()[variable];
    const Index end = variable_edges[variable + 1];
    coupling_count += placement.rows * (end - variable_edges[variable]);
    for (Index skipped = 0; skipped < placement.rows; skipped += Band::kMostRows) {
      const Index first_row = placement.first_row + skipped;
      const auto rows = min<Index>(placement.rows - skipped, Band::kMostRows);
      const auto first_part = static_cast<Index>(host_parts.size());
      for (Index edge = variable_edges[variable]; edge < end; edge += longest) {
        host_parts.push_back({first_row, rows, skipped, edge, min(edge + longest, end)});
      }
      host_band_of_row.insert(host_band_of_row.end(), rows, static_cast<Index>(host_bands.size()));
      host_bands.push_back({first_row, rows, first_part, static_cast<Index>(host_parts.size())});
    }
  }
  parts = to_device(host_parts, stream);
  bands = to_device(host_bands, stream);
  band_of_row = to_device(host_band_of_row, stream);
}

}  // namespace tiepoint::graph
