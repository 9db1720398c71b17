// Where a detector leaves the blobs of each tile, and how they are graded.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "features/blob.h"
#include "features/keep_best.h"
#include "tiepoint/image.h"

namespace tiepoint {

/// Counts up in a group's shared memory, and returns the count before. A CPU's group is one thread.
TIEPOINT_INLINE int take_place(int& count) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&count, 1);
#else
  return count++;
#endif
}

/// The blobs of one tile, in any order. It lives in a group's shared memory.
template <int Most>
struct TileBlobs {
  static constexpr int kMostSamples = 1 << 13;
  Blob blobs[Most];
  int keys[Most];  ///< The high bits of the strength, and then the sample, which settles ties.

  /// How many of the first `count` come before blob `i`.
  [[nodiscard]] TIEPOINT_INLINE int rank(int i, int count) const {
    int before = 0;
    for (int other = 0; other < count; ++other) before += keys[other] > keys[i] ? 1 : 0;
    return before;
  }

  /// Unless the mask hides it. `sample` is where in the tile it was found.
  TIEPOINT_INLINE void add(const Blob& blob, int sample, const GreyView& mask, int& count) {
    if (mask.pixels != nullptr && mask(static_cast<int>(blob.x), static_cast<int>(blob.y)) == 0) {
      return;
    }
    const int place = take_place(count);
    blobs[place] = blob;
    keys[place] = (std::bit_cast<int>(blob.strength) & -kMostSamples) | sample;
  }
};

/// `Slots` for each tile, which take its strongest blobs, in that order.
template <int Slots>
struct TileSlots {
  static constexpr int kSlots = Slots;
  Crowding crowding;
  Blob* slots;
  std::uint8_t* counts;  ///< Of the filled slots of each tile.

  template <class Group, int Most>
  TIEPOINT_INLINE void fill(const Group& group, std::size_t tile, const TileBlobs<Most>& found,
                            int count) const {
    group.for_each(count, [&](int i) {
      const int place = found.rank(i, count);
      if (place >= Slots) return;
      slots[tile * Slots + place] = found.blobs[i];
      crowding.add(found.blobs[i]);
    });
    if (group.rank() == 0) counts[tile] = static_cast<std::uint8_t>(min(count, Slots));
  }
};

/// Grades each slot by its blob's strength, lowered where many strong blobs compete.
template <class Slots>
struct GradeBlobs {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 64;
  Slots tiles;
  Grades grades;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t tile) const {
    const std::size_t first = tile * Slots::kSlots;
    const int count = tiles.counts[tile];
    group.for_each(count, [&](int i) {
      const Blob blob = tiles.slots[first + i];
      // The eighth root: a region with a sixteenth of the contrast has its blobs count double.
      const float competition = sqrt(sqrt(sqrt(1 + tiles.crowding.around(blob))));
      grades.slots[first + i] = grade_of(blob.strength / competition);
    });
    // Apart, because a CPU finishes all that comes before an atomic.
    group.for_each(count, [&](int i) { grades.set(first + i, grades.slots[first + i]); });
    group.for_each(Slots::kSlots - count, [&](int i) { grades.set_empty(first + count + i); });
  }
};

}  // namespace tiepoint
