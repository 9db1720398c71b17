// Drops the boxes of a batch that kept ones suppress, and links the rest to their rivals in it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "boxes/batch.h"
#include "boxes/overlap.h"
#include "compute/chain.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::boxes {

/// An item is a slot of an image.
template <class Shape>
struct LinkBatch {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 64;
  static constexpr std::uint32_t kLeastQueued = 2 * kGroupSize;
  struct Shared {
    BucketList buckets;
    std::uint16_t queue[kLeastQueued + kWordBits * kGroupSize];
    std::uint32_t suppressors[kBatchWords];
  };

  Batch batch;
  const Shape* shapes;
  Threshold threshold;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t item) const {
    follow_closely();
    const std::uint32_t image = static_cast<std::uint32_t>(item) / batch.size;
    // The last slots have the most to do, so they start first.
    const std::uint32_t slot = batch.size - 1 - static_cast<std::uint32_t>(item) % batch.size;
    if (batch.results.counts[image] == batch.results.most) return;
    const LinkSummary summary = link(group, image, slot);
    if (group.rank() == 0) batch.links.of_image(image).summaries[slot] = summary;
  }

  template <class Group>
  TIEPOINT_INLINE LinkSummary link(Group& group, std::uint32_t image, std::uint32_t slot) const {
    const Candidates& candidates = batch.candidates;
    const std::uint32_t start = image * candidates.each + batch.first, position = start + slot;
    const Outline outline = candidates.outline(position);
    if (outline.bounds.is_none()) {
      return candidates.rows[position] == Candidates::kLeftOut ? LinkSummary{} : LinkSummary{0, 0};
    }
    const auto is_suppressed_by = [&](std::uint32_t kept) {
      return outline.may_exceed(threshold, candidates.outline(kept)) && exceeds(position, kept);
    };
    if (batch.first > 0 &&
        batch.index.of_image(image).any_near(group, group.shared().buckets, outline.bounds,
                                             shapes[position].sides(), candidates.label(position),
                                             threshold.least_iou, is_suppressed_by)) {
      return {};
    }
    find_suppressors(group, outline, start, slot);
    return list_links(group, batch.links.of_image(image), slot);
  }

  [[nodiscard]] TIEPOINT_INLINE bool exceeds(std::uint32_t a, std::uint32_t b) const {
    return batch.candidates.label(a) == batch.candidates.label(b) &&
           iou(shapes[a], shapes[b], threshold.least_share) > threshold.iou;
  }

  /// Marks the earlier slots that would suppress this one. The few that pass the cheap test are
  /// queued, so that all threads have an IoU to work out.
  template <class Group>
  TIEPOINT_INLINE void find_suppressors(Group& group, const Outline& outline, std::uint32_t start,
                                        std::uint32_t slot) const {
    constexpr std::uint32_t kRun = kWordBits * Group::kSize;
    Shared& shared = group.shared();
    group.for_each(slot / kWordBits + 1, [&](std::uint32_t word) { shared.suppressors[word] = 0; });
    std::uint32_t queued = 0;
    for (std::uint32_t run = 0; run < slot; run += kRun) {
      const std::uint32_t first = run + group.rank();
      std::uint32_t near = screen<Group::kSize>(outline, start + first, start + slot), found = 0;
      std::uint32_t place = queued + group.exclusive_sum(count_bits(near), found);
      for (; near != 0; near &= near - 1) {
        shared.queue[place++] = first + lowest_bit(near) * Group::kSize;
      }
      queued += found;
      if (queued < kLeastQueued && run + kRun < slot) continue;
      group.sync();
      group.for_each(queued, [&](std::uint32_t i) {
        const std::uint32_t other = shared.queue[i];
        if (exceeds(start + slot, start + other)) {
          atomic_add(shared.suppressors[other / kWordBits], 1U << other % kWordBits);
        }
      });
      group.sync();
      queued = 0;
    }
    group.sync();
  }

  /// Bit i tells whether the position `first + i * Step` is below `end`, and passes the cheap test.
  template <int Step>
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t screen(const Outline& outline, std::uint32_t first,
                                                     std::uint32_t end) const {
    if (first >= end) return 0;
    constexpr std::uint32_t kAtOnce = 8;
    static_assert(kAtOnce * Step <= Candidates::kSpare);
    const std::uint32_t count = min(kWordBits, divide_up(end - first, Step));
    std::uint32_t bits = 0;
    TIEPOINT_NO_UNROLL
    for (std::uint32_t done = 0; done < count; done += kAtOnce) {
      const Bounds* bounds = batch.candidates.bounds + first + done * Step;
      const float* areas = batch.candidates.areas + first + done * Step;
      std::uint32_t some = 0;
      TIEPOINT_UNROLL
      for (std::uint32_t i = 0; i < kAtOnce; ++i) {
        const bool passes = outline.may_exceed(threshold, {bounds[i * Step], areas[i * Step]});
        some |= static_cast<std::uint32_t>(passes) << i;
      }
      bits |= some << done;
    }
    return bits & ~0U >> (kWordBits - count);
  }

  template <class Group>
  TIEPOINT_INLINE static LinkSummary list_links(Group& group, const BatchLinks& links,
                                                std::uint32_t slot) {
    const std::uint32_t* suppressors = group.shared().suppressors;
    const std::uint32_t own_word = slot / kWordBits;
    LinkSummary summary{suppressors[own_word], 0};
    for (std::uint32_t first = 0; first < own_word; first += Group::kSize) {
      const std::uint32_t word = first + group.rank();
      const std::uint32_t bits = word < own_word ? suppressors[word] : 0;
      std::uint32_t found = 0;
      const std::uint32_t number = summary.count + group.exclusive_sum(bits != 0 ? 1 : 0, found);
      if (bits != 0) links.link(slot, number) = {word, bits};
      summary.count += found;
      if (first / kStripeWords < slot / kStripe) summary.before_stripe = summary.count;
    }
    return summary;
  }
};

}  // namespace tiepoint::boxes
