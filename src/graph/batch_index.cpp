#include "graph/batch_index.h"

#include <algorithm>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"
#include "graph/batch_index_kernels.h"

namespace tiepoint::graph {
namespace {

constexpr int kLongestRunBits = 8;

/// Puts `values`, if there is one for each factor, in the order of `origins`.
template <class T>
void arrange(Buffer<T>& values, std::size_t value_bytes, const Buffer<Index>& origins) {
  if (values.size() * sizeof(T) <= value_bytes) return;
  Buffer<T> arranged(values.size(), values.stream());
  const auto gather = [&]<class Word>(Word /*type*/) {
    for_each(
        origins.size(),
        GatherWords<Word>{reinterpret_cast<const Word*>(values.data()), origins.data(),
                          value_bytes / sizeof(Word), reinterpret_cast<Word*>(arranged.data())},
        values.stream());
  };
  if (value_bytes % sizeof(std::uint32_t) == 0) {
    gather(std::uint32_t{});
  } else {
    gather(std::uint8_t{});
  }
  values = std::move(arranged);
}

}  // namespace

BatchIndex::BatchIndex(FactorBatch& batch, const Problem& problem,
                       std::optional<std::size_t> landmarks, std::size_t sections,
                       bool keeps_origins) {
  if (batch.size() >= kNoIndex / batch.slots.size()) {
    fail("{} factors of one type are too many: they may name 2³² variables in all", batch.size());
  }
  for (int slot = 0; slot < std::ssize(batch.slots); ++slot) {
    if (batch.slots[slot].set == landmarks) {
      landmark_slot = slot;
    } else {
      kept_slots.push_back(slot);
    }
  }
  find_runs_by_section(batch, problem, sections);
  if (landmark_slot >= 0) {
    list_by_landmark(batch.slots[landmark_slot].variables, problem.sets[*landmarks].size());
  }

  const FactorType& type = *batch.type;
  for (Slot& slot : batch.slots) arrange(slot.variables, sizeof(Index), origins);
  arrange(batch.data, type.data_bytes, origins);
  arrange(batch.roots, sizeof(double) * square(type.residuals), origins);
  arrange(batch.losses, type.loss_bytes, origins);
  if (!keeps_origins) origins = {};

  Buffer<Index> variables(run_count() * kept_slots.size(), problem.stream);
  for (std::size_t i = 0; i < kept_slots.size(); ++i) {
    for_each(run_count(),
             GatherWords<Index>{batch.slots[kept_slots[i]].variables.data(), run_starts.data(), 1,
                                variables.data() + i * run_count()},
             problem.stream);
  }
  run_variables = to_host(variables);
}

void BatchIndex::find_runs_by_section(const FactorBatch& batch, const Problem& problem,
                                      std::size_t sections) {
  const Stream& stream = problem.stream;
  const Slot* landmarks = landmark_slot < 0 ? nullptr : &batch.slots[landmark_slot];
  Buffer<Key> keys(batch.size(), stream);
  for_each(keys.size(),
           StartKeys{landmarks == nullptr ? nullptr : landmarks->variables.data(),
                     section_length(
                         landmarks == nullptr ? batch.size() : problem.sets[landmarks->set].size(),
                         sections),
                     keys.data()},
           stream);

  // A key goes on with the factor's kept variables. Where those do not fit, runs are single.
  int tuple_bits = 0;
  bool tuples_fit = true;
  for (const int slot : kept_slots) {
    const int bits = bits_below(problem.sets[batch.slots[slot].set].size());
    tuples_fit = tuples_fit && bits_below(sections) + tuple_bits + bits < 64;
    if (bits == 0 || !tuples_fit) continue;
    for_each(keys.size(), AppendDigit{batch.slots[slot].variables.data(), bits, keys.data()},
             stream);
    tuple_bits += bits;
  }
  origins = sort_keys(keys, bits_below(sections) + tuple_bits, stream);
  run_starts = find_runs(keys, stream, tuples_fit ? kLongestRunBits : 0);

  section_factors = {0, static_cast<Index>(batch.size())};
  section_runs = {0, static_cast<Index>(run_starts.size() - 1)};
  if (sections == 1) return;
  section_factors = to_host(find_groups(keys, tuple_bits, static_cast<Index>(sections), stream));
  const std::vector<Index> starts = to_host(run_starts);
  section_runs.clear();
  for (const Index factor : section_factors) {
    section_runs.push_back(std::ranges::lower_bound(starts, factor) - starts.begin());
  }
}

void BatchIndex::list_by_landmark(const Buffer<Index>& given_landmarks, Index landmark_count) {
  const Stream& stream = origins.stream();
  Buffer<Key> keys(origins.size(), stream);
  Buffer<Index> first_unsorted(1, stream);
  fill_bytes(first_unsorted, 0xff, stream);
  landmark_factors = Buffer<Index>(keys.size(), stream);
  for_each(keys.size(),
           ListByLandmark{given_landmarks.data(), origins.data(), keys.data(),
                          landmark_factors.data(), first_unsorted.data()},
           stream);
  if (fetch(first_unsorted.data(), stream) != kNoIndex) {
    sort_by_key(keys, landmark_factors, bits_below(landmark_count), stream);
  }
  landmark_starts = find_groups(keys, 0, landmark_count, stream);
}

}  // namespace tiepoint::graph
