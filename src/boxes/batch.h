// The candidates that NMS decides together: see suppression.h. A box's slot is its place in the
// batch, and sets of slots are words of bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "boxes/candidates.h"
#include "boxes/kept_index.h"

namespace tiepoint::boxes {

inline constexpr std::uint32_t kLargestBatch = 4096;
inline constexpr std::uint32_t kBatchWords = kLargestBatch / kWordBits;

/// The slots that SettleBatch decides together.
inline constexpr std::uint32_t kStripe = 1024;
inline constexpr std::uint32_t kStripeWords = kStripe / kWordBits;

/// Boxes of one earlier word, each of which suppresses a box if it is kept.
struct alignas(8) Link {
  std::uint32_t word, bits;
};

struct alignas(8) LinkSummary {
  static constexpr std::int16_t kDropped = -1;

  std::uint32_t in_own_word = 0;   ///< Bits, as of a Link.
  std::int16_t count = kDropped;   ///< Of the box's Links, which go by rising word.
  std::int16_t before_stripe = 0;  ///< How many of them lead to earlier stripes.
};

struct BatchLinks {
  std::uint32_t slots = 0;
  LinkSummary* summaries = nullptr;
  Link* links = nullptr;

  [[nodiscard]] TIEPOINT_INLINE BatchLinks of_image(std::size_t image) const {
    return {slots, summaries + image * slots, links + image * slots * (slots / kWordBits)};
  }
  [[nodiscard]] TIEPOINT_INLINE Link& link(std::uint32_t slot, std::uint32_t number) const {
    return links[number * slots + slot];
  }
};

struct Batch {
  std::uint32_t first, size;  ///< In ranks within each image.
  Candidates candidates;
  BatchLinks links;
  KeptIndex index;
  Results results;
};

}  // namespace tiepoint::boxes
