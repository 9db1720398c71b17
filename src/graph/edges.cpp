#include "graph/edges.h"

#include <algorithm>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"

namespace tiepoint::graph {

Edges::Edges(const IndexedProblem& indexed, std::size_t section, Ties* ties) {
  const Stream& stream = indexed.stream();
  const Ordering& ordering = indexed.ordering();
  const Index landmark_count = indexed.landmarks_of(section).second;
  const auto variable_count = static_cast<Index>(ordering.placements.size());
  const int shift = bits_below(variable_count);

  Buffer<Key> keys = list_link_keys(indexed, section, shift);
  const Buffer<Index> origins = sort_keys(keys, shift + bits_below(landmark_count), stream);
  const Buffer<Index> edge_starts = find_runs(keys, stream);
  const std::size_t count = edge_starts.size() - 1;
  const SortedLinks sorted{keys.data(), edge_starts.data(), shift};

  Buffer<Index> edge_couplings(count + 1, stream);
  Buffer<Key> landmarks(count, stream);
  Buffer<Key> variables(count, stream);
  fill_bytes(edge_couplings.span().last(1), 0, stream);
  for_each(count,
           DescribeEdges{sorted, ordering.device_placements.data(), edge_couplings.data(),
                         landmarks.data(), variables.data()},
           stream);
  exclusive_scan(edge_couplings, stream);
  landmark_couplings = find_groups(landmarks, 0, landmark_count, stream);
  for_each(landmark_couplings.size(), LookUp{edge_couplings.data(), landmark_couplings.data()},
           stream);
  links = Buffer<Link>(keys.size(), stream);
  for_each(count, WriteLinks{sorted, origins.data(), edge_couplings.data(), links.data()}, stream);

  Buffer<Index> marked(ties == nullptr ? 0 : count, stream);
  for_each(marked.size(), MarkLastEdges{landmarks, variables.data(), marked.data()}, stream);
  const Buffer<Index> order = sort_keys(variables, shift, stream);
  by_variable = Buffer<Edge>(count, stream);
  for_each(count,
           WriteEdges{order.data(), landmarks.data(), landmark_couplings.data(),
                      edge_couplings.data(), by_variable.data()},
           stream);
  variable_edges = to_host(find_groups(variables, 0, variable_count, stream));
  divide(ordering, stream);
  if (ties != nullptr) add_ties(ordering, to_host(order).data(), to_host(marked).data(), *ties);
}

void Edges::add_ties(const Ordering& ordering, const Index* order, const Index* marked,
                     Ties& ties) const {
  parallel_ranges(ties.size(), 16, [&](std::size_t begin, std::size_t end) {
    std::vector<Index> shared;
    for (std::size_t own = begin; own < end; ++own) {
      if (ordering.placements[own].rows == 0) continue;
      if (variable_edges[own] == variable_edges[own + 1]) continue;
      shared.resize(ties.size());
      for (const Tie& tie : ties[own]) shared[tie.variable] = tie.landmarks;
      for (Index i = variable_edges[own]; i < variable_edges[own + 1]; ++i) {
        for (Index edge = order[i]; marked[edge] % 2 == 0;) {
          const Index other = marked[++edge] / 2;
          if (shared[other]++ == 0) ties[own].push_back({other, 0});
        }
      }
      for (Tie& tie : ties[own]) tie.landmarks = std::exchange(shared[tie.variable], 0);
      std::erase_if(ties[own],
                    [&](const Tie& tie) { return ordering.placements[tie.variable].rows == 0; });
      std::ranges::sort(ties[own], {}, &Tie::variable);
    }
  });
}

Buffer<Key> Edges::list_link_keys(const IndexedProblem& indexed, std::size_t section, int shift) {
  const std::vector<FactorBatch>& batches = indexed.problem().batches;
  const auto factors_of = [section](const BatchIndex& index) -> std::span<const Index> {
    if (index.landmark_slot < 0) return {};
    return {index.landmark_factors.data() + index.section_factors[section],
            index.landmark_factors.data() + index.section_factors[section + 1]};
  };
  std::size_t count = 0;
  std::size_t most_couplings = 0;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const BatchIndex& index = indexed.indices()[i];
    first_links.push_back(count);
    for (const int slot : index.kept_slots) {
      count += factors_of(index).size();
      most_couplings += factors_of(index).size() * indexed.slots(i)[slot].dimension;
    }
  }
  if (most_couplings >= std::size_t{1} << 31U) {
    fail(
        "the factors on landmarks have {} other columns in all, and a dense solve takes 2³¹: use "
        "conjugate gradients",
        most_couplings);
  }
  Buffer<Key> keys(count, indexed.stream());
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const BatchIndex& index = indexed.indices()[i];
    if (index.landmark_slot < 0) continue;
    for (std::size_t k = 0; k < index.kept_slots.size(); ++k) {
      const Slot& slot = batches[i].slots[index.kept_slots[k]];
      for_each(factors_of(index).size(),
               ListLinkKeys{factors_of(index).data(),
                            batches[i].slots[index.landmark_slot].variables.data(),
                            slot.variables.data(), indexed.landmarks_of(section).first,
                            indexed.ordering().first_variables[slot.set], index.kept_slots.size(),
                            shift, keys.data() + first_links[i] + k},
               indexed.stream());
    }
  }
  return keys;
}

void Edges::divide(const Ordering& ordering, const Stream& stream) {
  // Enough parts to fill the device, and no more, as a dense solve gives each its own sums.
  const Index edges = variable_edges.back();
  const Index longest = stream.is_cuda() ? max(edges / 3072, 32U) : max(edges / 64, 2048U);
  std::vector<Band> host_bands;
  std::vector<Index> host_band_of_row;
  for (Index variable = 0; variable < ordering.placements.size(); ++variable) {
    const Placement& placement = ordering.placements[variable];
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
      host_bands.push_back(
          {variable, first_row, rows, first_part, static_cast<Index>(host_parts.size())});
    }
  }
  parts = to_device(host_parts, stream);
  bands = to_device(host_bands, stream);
  band_of_row = to_device(host_band_of_row, stream);
}

}  // namespace tiepoint::graph
