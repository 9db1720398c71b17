#include "graph/hessian.h"

#include <algorithm>
#include <numeric>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"

namespace tiepoint::graph {

/// Calls `body(row variable, column variable, term)` for each term on or below the diagonal.
template <class Body>
void Hessian::for_each_term(bool is_diagonal, Body body) const {
  const Ordering& ordering = indexed_.ordering();
  std::vector<std::pair<Index, Index>> moving;  // Variables, and their first columns.
  for (std::size_t batch = 0; batch < indexed_.batch_count(); ++batch) {
    const BatchIndex& index = indexed_.indices()[batch];
    const std::vector<Slot>& slots = indexed_.problem().batches[batch].slots;
    for (std::size_t run = 0; run < index.run_count(); ++run) {
      moving.clear();
      for (std::size_t i = 0; i < index.kept_slots.size(); ++i) {
        const int slot = index.kept_slots[i];
        const Index variable = ordering.first_variables[slots[slot].set] +
                               index.run_variables[i * index.run_count() + run];
        if (ordering.placements[variable].rows == 0) continue;
        moving.emplace_back(variable, indexed_.slots(batch)[slot].first_column);
      }
      const std::size_t moments = first_moments_[batch] + run * packed_index(columns_[batch], 0);
      for (const auto& [row, first_row] : moving) {
        for (const auto& [col, first_col] : moving) {
          if (is_diagonal ? col == row : col <= row) {
            body(row, col, Term{moments, first_row, first_col});
          }
        }
      }
    }
  }
}

Hessian::Hessian(const IndexedProblem& indexed, bool is_diagonal)
    : indexed_(indexed), first_moments_{0} {
  const Stream& stream = indexed.stream();
  const Ordering& ordering = indexed.ordering();
  for (std::size_t batch = 0; batch < indexed.batch_count(); ++batch) {
    const BatchIndex& index = indexed.indices()[batch];
    Index columns = 0;
    if (!index.kept_slots.empty()) {
      const SlotArrays& last = indexed.slots(batch)[index.kept_slots.back()];
      columns = last.first_column + last.dimension;
    }
    columns_.push_back(columns);
    first_moments_.push_back(first_moments_.back() + index.run_count() * packed_index(columns, 0));
  }

  // The terms, sorted by row in one counting pass, and then within each row.
  std::vector<std::size_t> ends(ordering.placements.size() + 1);
  for_each_term(is_diagonal, [&](Index row, Index /*col*/, Term /*term*/) { ++ends[row + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  if (ends.back() >= kNoIndex) {
    fail("the graph's Hessian has {} terms, and the limit is 2³²", ends.back());
  }
  std::vector<Term> unsorted(ends.back());
  std::vector<std::pair<Index, Index>> order(ends.back());  // Column variables, and terms.
  for_each_term(is_diagonal, [&](Index row, Index col, Term term) {
    const std::size_t place = ends[row]++;
    unsorted[place] = term;
    order[place] = {col, place};
  });

  std::vector<Term> terms;
  terms.reserve(order.size());
  std::vector<Index> row_starts{0};
  std::size_t values = 0;
  for (Index row = 0; row < ordering.placements.size(); ++row) {
    const auto own = std::span(order).subspan(terms.size(), ends[row] - terms.size());
    std::ranges::sort(own);
    Index last = kNoIndex;
    for (const auto& [col, term] : own) {
      if (std::exchange(last, col) != col) {
        host_blocks_.push_back({values, static_cast<Index>(terms.size()), row, col});
        values += ordering.placements[row].dimension * ordering.placements[col].dimension;
      }
      terms.push_back(unsorted[term]);
    }
    row_starts.push_back(static_cast<Index>(host_blocks_.size()));
  }
  host_blocks_.push_back({values, static_cast<Index>(terms.size()), kNoIndex, kNoIndex});

  moments_ = Buffer<double>(first_moments_.back(), stream);
  terms_ = to_device(terms, stream);
  blocks_ = to_device(host_blocks_, stream);
  row_starts_ = to_device(row_starts, stream);
  values_ = Buffer<double>(values, stream);
  scales_ = Buffer<double>(ordering.kept_coordinates, stream);
  descent_ = Buffer<double>(ordering.kept_coordinates, stream);
  fill_bytes(scales_, 0, stream);
  view_ = {ordering.device_placements.data(),
           row_starts_.data(),
           blocks_.data(),
           terms_.data(),
           moments_.data(),
           values_.data(),
           ordering.widest};
}

void Hessian::sum_moments(const Jacobians& jacobians, std::size_t section) {
  for (std::size_t batch = 0; batch < indexed_.batch_count(); ++batch) {
    const auto some = runs(batch, section);
    visit_precision(indexed_.plan().precision(), [&]<class Entry>(Entry /*type*/) {
      for_each(some.second * packed_index(some.first.quads(), 0),
               SumMoments<Entry>{jacobians.rows<Entry>(batch), some.first}, indexed_.stream());
    });
  }
}

void Hessian::assemble() {
  for_each(blocks().size() * view_.widest, SumBlocks{view_, scale_memory, scales_.data()},
           indexed_.stream());
  sum_first_column(descent_.data());
}

std::pair<Runs, std::size_t> Hessian::runs(std::size_t batch, std::size_t section) {
  const BatchIndex& index = indexed_.indices()[batch];
  const Index first = index.section_runs[section];
  const Runs all{index.run_starts.data(), columns_[batch], moments_.data() + first_moments_[batch]};
  return {{all.starts + first, all.columns, all.moments_of(first)},
          index.section_runs[section + 1] - first};
}

void Hessian::sum_first_column(double* kept_coordinates) const {
  for_each(indexed_.ordering().placements.size() * view_.widest,
           SumFirstColumn{view_, kept_coordinates}, indexed_.stream());
}

}  // namespace tiepoint::graph
