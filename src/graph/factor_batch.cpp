#include "graph/factor_batch.h"

#include <limits>

#include "compute/algorithms.h"
#include "core/fail.h"
#include "graph/batch_kernels.h"

namespace tiepoint::graph {
namespace {

/// Throws if an index is out of range. Returns whether the landmarks are sorted.
bool inspect(std::span<const Slot> slots, std::size_t count, const Stream& stream) {
  Buffer<SlotFindings> findings(slots.size(), stream);
  fill_bytes(findings, 0xff, stream);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const auto& [set, indices] = slots[i];
    if (indices.size() != count) {
      fail("{} factors have {} indices for their variable {}: give one each", count, indices.size(),
           i);
    }
    for_each(count,
             InspectSlot{indices.data(), set->size(), set->are_landmarks(), findings.data() + i},
             stream);
  }
  const std::vector<SlotFindings> found = to_host(findings);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (const Index factor = found[i].out_of_range; factor != kNoIndex) {
      fail("variable {} of factor {} has index {}, but its set holds only {}", i, factor,
           fetch(slots[i].indices.data() + factor, stream), slots[i].set->size());
    }
  }
  return found.back().out_of_order == kNoIndex;
}

Buffer<Key> zero_keys(std::size_t count, const Stream& stream) {
  Buffer<Key> keys(count, stream);
  fill_bytes(keys, 0, stream);
  return keys;
}

}  // namespace

BatchIndex::BatchIndex(std::span<const Slot> slots, std::size_t count, const Stream& stream) {
  if (count >= kNoIndex / slots.size()) fail("{} factors are too many for one batch", count);
  const bool last_is_sorted = inspect(slots, count, stream);

  // A factor's key is the tuple of its kept variables. Where tuples do not fit, runs are single.
  Buffer<Key> keys = zero_keys(count, stream);
  Key tuples = 1;
  bool tuples_fit = true;
  for (const auto& [set, indices] : slots) {
    if (set->are_landmarks()) continue;
    kept_sets.push_back(set);
    kept_columns += set->dimension();
    if (set->size() < 2) continue;
    tuples_fit = tuples_fit && tuples <= std::numeric_limits<Key>::max() / set->size();
    tuples *= set->size();
    for_each(count, AppendDigit{indices.data(), set->size(), keys.data()}, stream);
  }
  origins = sort_keys(keys, tuples_fit ? bits_below(tuples) : 0, stream);
  const int longest_bits = stream.is_cuda() ? 8 : 10;
  run_starts = find_runs(keys, stream, tuples_fit ? longest_bits : 0);

  run_variables = Buffer<Index>(run_count() * kept_sets.size(), stream);
  for (std::size_t i = 0; i < kept_sets.size(); ++i) {
    for_each(run_count(),
             ListRunVariables{run_starts.data(), origins.data(), slots[i].indices.data(),
                              kept_sets.size(), run_variables.data() + i},
             stream);
  }
  if (slots.back().set->are_landmarks()) {
    landmark_set = slots.back().set;
    list_by_landmark(slots.back().indices, last_is_sorted);
  }
}

void BatchIndex::arrange_words(const void* elements, Index words, void* arranged) const {
  for_each(size(),
           GatherWords{static_cast<const std::uint32_t*>(elements), origins.data(), words,
                       static_cast<std::uint32_t*>(arranged)},
           origins.stream());
}

void BatchIndex::list_by_landmark(const Buffer<Index>& given_landmarks, bool are_sorted) {
  const Stream& stream = origins.stream();
  landmarks = arrange(given_landmarks);
  Buffer<Key> keys = zero_keys(size(), stream);
  for_each(size(), AppendDigit{given_landmarks.data(), 0, keys.data()}, stream);
  landmark_factors = Buffer<Index>(size(), stream);
  for_each(size(), InvertPermutation{origins.data(), landmark_factors.data()}, stream);
  if (!are_sorted) sort_by_key(keys, landmark_factors, bits_below(landmark_set->size()), stream);
  landmark_starts = find_groups(keys, 0, landmark_set->size(), stream);
  places = Buffer<Index>(size(), stream);
  for_each(size(), InvertPermutation{landmark_factors.data(), places.data()}, stream);
}

}  // namespace tiepoint::graph
