#include "graph/hessian.h"

#include <limits>

#include "compute/algorithms.h"
#include "core/fail.h"

namespace tiepoint::graph {
namespace {

Buffer<Index> list_run_rows(const BatchIndex& index, const Ordering& ordering,
                            const Stream& stream) {
  Buffer<Index> rows(index.run_count() * index.kept_columns, stream);
  Index column = 0;
  for (std::size_t slot = 0; slot < index.kept_sets.size(); ++slot) {
    const VariableSet* set = index.kept_sets[slot];
    for_each(
        index.run_count(),
        ListRunRows{index.run_variables.data() + slot, index.kept_sets.size(),
                    ordering.device_placements() + ordering.first_variable(set), set->dimension(),
                    index.kept_columns, ordering.rows(), rows.data() + column},
        stream);
    column += set->dimension();
  }
  return rows;
}

}  // namespace

Hessian::Hessian(const Graph& graph, const Ordering& ordering) : firsts_{0} {
  const Stream& stream = graph.stream();
  std::size_t count = 0;
  for (const auto& batch : graph.batches()) {
    const BatchIndex& index = batch->index();
    firsts_.push_back(firsts_.back() + index.run_count() * moment_count(index.kept_columns));
    count += index.run_count() * index.kept_columns * (index.kept_columns + 1);
  }
  if (count + firsts_.back() > std::numeric_limits<Index>::max()) {
    fail("the graph's Hessian has {} terms, which is too many to index", count);
  }
  moments_ = Buffer<double>(firsts_.back(), stream);

  const Index size = ordering.rows();
  const int shift = bits_below(Key{size} + 1);
  Buffer<Key> keys(count, stream);
  sources_ = Buffer<Index>(count, stream);
  std::size_t listed = 0;
  for (std::size_t i = 0; i < graph.batches().size(); ++i) {
    const BatchIndex& index = graph.batches()[i]->index();
    const Buffer<Index> rows = list_run_rows(index, ordering, stream);
    for_each(
        rows.size(),
        ListMoments{rows.data(), index.kept_columns, size, shift, static_cast<Index>(firsts_[i]),
                    keys.data() + listed, sources_.data() + listed},
        stream);
    listed += rows.size() * (index.kept_columns + 1);
  }
  sort_by_key(keys, sources_, 2 * shift, stream);
  source_starts_ = find_runs(keys, stream);
  keys_ = Buffer<Key>(source_starts_.size() - 1, stream);
  for_each(keys_.size(), ListRunKeys{keys.data(), source_starts_.data(), keys_.data()}, stream);
  row_starts_ = find_groups(keys_, shift, size, stream);
  values_ = Buffer<double>(fetch(row_starts_.data() + size, stream), stream);
  diagonal_ = Buffer<double>(size, stream);
  view_ = {row_starts_.data(), keys_.data(), shift, values_.data(), diagonal_.data()};
}

void Hessian::assemble() {
  for_each(values_.size(),
           SumHessianEntries{source_starts_.data(), sources_.data(), moments_.data(), view_},
           values_.stream());
}

}  // namespace tiepoint::graph
