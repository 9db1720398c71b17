#include "graph/grouping.h"

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "graph/grouping_kernels.h"

namespace tiepoint::graph {

Buffer<Index> sort_keys(std::span<Key> keys, int key_bits, const Stream& stream) {
  Buffer<Index> origins(keys.size(), stream);
  for_each(origins.size(), CountUp{origins.data()}, stream);
  sort_by_key(keys, origins, key_bits, stream);
  return origins;
}

Buffer<Index> find_runs(std::span<const Key> sorted_keys, const Stream& stream, int longest_bits) {
  Buffer<Index> marks(sorted_keys.size() + 2, stream);
  const std::size_t longest_mask = (std::size_t{1} << longest_bits) - 1;
  for_each(marks.size(), MarkRunStarts{sorted_keys, longest_mask, marks.data()}, stream);
  exclusive_scan(marks, stream);
  Buffer<Index> starts(fetch(marks.end() - 1, stream), stream);
  for_each(marks.size() - 1, ListRunStarts{marks.data(), starts.data()}, stream);
  return starts;
}

Buffer<Index> find_groups(std::span<const Key> sorted_keys, int shift, Index groups,
                          const Stream& stream) {
  Buffer<Index> starts(std::size_t{groups} + 1, stream);
  for_each(sorted_keys.size() + 1, ListGroupStarts{sorted_keys, shift, groups, starts.data()},
           stream);
  return starts;
}

}  // namespace tiepoint::graph
