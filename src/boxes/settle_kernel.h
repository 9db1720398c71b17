// Decides a linked batch, and adds the boxes that it keeps to the results and to the index.
#pragma once

#include <cstddef>
#include <cstdint>

#include "boxes/batch.h"
#include "compute/chain.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::boxes {

/// An item is an image. Its stripes are decided in turn, each in rounds that keep the boxes that no
/// box kept in the round before suppresses. The one state that a round leaves as it is, is the
/// greedy result. Within a word the boxes are taken in order, so each round makes at least one more
/// word final, however long the chains are.
struct SettleBatch {
  static constexpr int kGroupSize = kStripe;
  static constexpr int kLanes = 1;
  struct Shared {
    std::uint32_t kept[kBatchWords];
    // Of the stripe in hand.
    std::uint32_t open[kStripeWords];       ///< Not suppressed from before the stripe.
    std::uint32_t unopposed[kStripeWords];  ///< Nor, in this round, from an earlier word.
    std::uint32_t tangled[kStripeWords];    ///< Linked within their own word.
    std::uint32_t changes;
    std::uint32_t level_sizes[kLevels];
    std::uint16_t kept_slots[kLargestBatch];
    std::uint32_t kept_count;
  };

  Batch batch;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t image) const {
    follow_closely();
    const std::int64_t so_far = batch.results.counts[image];
    if (so_far == batch.results.most) return;
    Shared& shared = group.shared();
    const std::uint32_t words = divide_up(batch.size, kWordBits);
    group.for_each(words, [&](std::uint32_t word) { shared.kept[word] = 0; });
    if (group.rank() == 0) shared.changes = 0;
    group.sync();
    for (std::uint32_t first = 0; first < batch.size; first += kStripe) {
      settle_stripe(group, batch.links.of_image(image), first);
    }

    const auto count = static_cast<std::uint32_t>(
        min<std::int64_t>(list_kept(group, words), batch.results.most - so_far));
    const std::uint32_t image_start = image * batch.candidates.each;
    std::int64_t* indices = batch.results.indices + image * batch.results.share + so_far;
    group.for_each(count, [&](std::uint32_t i) {
      indices[i] =
          batch.candidates.rows[image_start + batch.first + shared.kept_slots[i]] - image_start;
    });
    if (group.rank() == 0) batch.results.counts[image] = so_far + count;
    if (batch.first + batch.size < batch.candidates.each) add_to_index(group, image, count);
  }

  /// Whether one of a slot's links [first, end) leads to a kept box.
  TIEPOINT_INLINE static bool is_opposed(const BatchLinks& links, const std::uint32_t* kept,
                                         std::uint32_t slot, int first, int end) {
    constexpr int kAtOnce = 4;
    std::uint32_t opponents = 0;
    for (; first < end && opponents == 0; first += kAtOnce) {
      TIEPOINT_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        const Link link = links.link(slot, min(first + i, end - 1));
        opponents |= link.bits & kept[link.word];
      }
    }
    return opponents != 0;
  }

  template <class Group>
  TIEPOINT_INLINE void settle_stripe(Group& group, const BatchLinks& links,
                                     std::uint32_t first) const {
    Shared& shared = group.shared();
    const std::uint32_t slots = min(kStripe, round_up(batch.size - first, kWordBits));
    group.for_each(slots, [&](std::uint32_t i) {
      const LinkSummary own = first + i < batch.size ? links.summaries[first + i] : LinkSummary{};
      const bool is_open = own.count != LinkSummary::kDropped &&
                           !is_opposed(links, shared.kept, first + i, 0, own.before_stripe);
      store_bit(shared.open, i, is_open);
      store_bit(shared.unopposed, i, is_open);
      store_bit(shared.tangled, i, own.in_own_word != 0);
    });
    while (keep_unopposed(group, links, first, slots / kWordBits)) {
      group.for_each(slots, [&](std::uint32_t i) {
        bool is_unopposed = load_bit(shared.open, i);
        if (is_unopposed) {
          const LinkSummary own = links.summaries[first + i];
          is_unopposed = !is_opposed(links, shared.kept, first + i, own.before_stripe, own.count);
        }
        store_bit(shared.unopposed, i, is_unopposed);
      });
    }
  }

  /// Ends a round. Returns whether that changed what is kept.
  template <class Group>
  TIEPOINT_INLINE static bool keep_unopposed(Group& group, const BatchLinks& links,
                                             std::uint32_t first, std::uint32_t words) {
    Shared& shared = group.shared();
    const std::uint32_t changes = shared.changes;
    group.sync();
    group.for_each(words, [&](std::uint32_t word) {
      const LinkSummary* summaries = links.summaries + first + word * kWordBits;
      std::uint32_t kept = shared.unopposed[word];
      for (std::uint32_t rest = kept & shared.tangled[word]; rest != 0; rest &= rest - 1) {
        const std::uint32_t bit = lowest_bit(rest);
        if ((summaries[bit].in_own_word & kept) != 0) kept ^= 1U << bit;
      }
      std::uint32_t& before = shared.kept[first / kWordBits + word];
      if (kept != before) atomic_add(shared.changes, 1);
      before = kept;
    });
    group.sync();
    return shared.changes != changes;
  }

  /// Fills kept_slots, and returns their number.
  template <class Group>
  TIEPOINT_INLINE static std::uint32_t list_kept(Group& group, std::uint32_t words) {
    Shared& shared = group.shared();
    group.for_each(words, [&](std::uint32_t word) {
      std::uint32_t place = 0;
      for (std::uint32_t i = 0; i < word; ++i) place += count_bits(shared.kept[i]);
      for (std::uint32_t rest = shared.kept[word]; rest != 0; rest &= rest - 1) {
        shared.kept_slots[place++] = word * kWordBits + lowest_bit(rest);
      }
      if (word + 1 == words) shared.kept_count = place;
    });
    group.sync();
    return shared.kept_count;
  }

  template <class Group>
  TIEPOINT_INLINE void add_to_index(Group& group, std::uint32_t image, std::uint32_t count) const {
    Shared& shared = group.shared();
    const Candidates& candidates = batch.candidates;
    const KeptIndex index = batch.index.of_image(image);
    const int lowest = index.levels->lowest(), levels = index.levels->highest() - lowest + 1;
    group.for_each(levels,
                   [&](int i) { shared.level_sizes[lowest + i] = index.sizes[lowest + i]; });
    group.sync();
    group.for_each(count, [&](std::uint32_t i) {
      const std::uint32_t position = image * candidates.each + batch.first + shared.kept_slots[i];
      const Bounds bounds = candidates.bounds[position];
      if (bounds.is_none()) return;
      const std::uint32_t bucket = index.bucket_of(bounds, candidates.label(position));
      const int level = level_of(bounds);
      const std::uint32_t in_cell = index.begins[bucket], in_level = index.begins[level];
      index.members[in_cell + atomic_add(index.sizes[bucket], 1)] = position;
      index.members[in_level + atomic_add(shared.level_sizes[level], 1)] = position;
    });
    group.sync();
    group.for_each(levels,
                   [&](int i) { index.sizes[lowest + i] = shared.level_sizes[lowest + i]; });
  }
};

}  // namespace tiepoint::boxes
