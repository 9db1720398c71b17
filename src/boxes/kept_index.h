// Finds the kept boxes that may suppress a candidate.
//
// A box's level is the exponent of its bounds' extent. Each level has a grid whose cells are larger
// than its boxes, and a box belongs to the cell of its top left corner. A kept box is listed in two
// buckets: the hash of its label, level and cell, and one for its whole level, which serves
// candidates that span more cells than the level has boxes. Buckets have room for all candidates
// that could join them, so they are plain arrays that a group reads together.
#pragma once

#include <cstdint>

#include "boxes/bits.h"
#include "boxes/shapes.h"
#include "compute/atomics.h"

namespace tiepoint::boxes {

inline constexpr int kLevels = 256;

TIEPOINT_INLINE int level_of(const Bounds& bounds) { return exponent_of(bounds.extent()); }

/// The levels that an image uses. Zero bytes are the empty range.
class LevelRange {
 public:
  TIEPOINT_INLINE void include(int level) {
    atomic_min(lowest_, level - kLevels);
    atomic_min(highest_, -level);
  }
  [[nodiscard]] TIEPOINT_INLINE int lowest() const { return lowest_ + kLevels; }
  [[nodiscard]] TIEPOINT_INLINE int highest() const { return -highest_; }

 private:
  int lowest_, highest_;
};

/// What a group shares while it reads one bucket for each thread as a single list.
struct BucketList {
  static constexpr int kMostThreads = 32;

  std::uint32_t ends[kMostThreads];    ///< Of each bucket, in the list.
  std::uint32_t shifts[kMostThreads];  ///< From the list to the members.
};

struct KeptIndex {
  std::uint32_t cells = 0;  ///< Buckets of an image, after its kLevels; a power of two, or 0.
  std::uint32_t* begins = nullptr;   ///< In `members`. Until it is scanned, each bucket's room.
  std::uint32_t* sizes = nullptr;    ///< Of each bucket, so far.
  std::uint32_t* members = nullptr;  ///< Positions. Their order varies, and decides nothing.
  LevelRange* levels = nullptr;

  [[nodiscard]] TIEPOINT_INLINE bool is_used() const { return cells > 0; }
  [[nodiscard]] TIEPOINT_INLINE std::uint32_t buckets_per_image() const { return kLevels + cells; }

  /// The part for one image, to which all that follows applies.
  [[nodiscard]] TIEPOINT_INLINE KeptIndex of_image(std::uint32_t image) const {
    const std::uint32_t first = image * buckets_per_image();
    return {cells, begins + first, sizes + first, members, levels + image};
  }

  [[nodiscard]] TIEPOINT_INLINE std::uint32_t bucket_of(const Bounds& bounds,
                                                        std::int64_t label) const {
    const int level = level_of(bounds);
    return bucket_at(cell_of(bounds.left, level), cell_of(bounds.top, level), level, label);
  }

  /// Whether `suppresses(position)` holds for a kept box. It is asked at least of all with this
  /// label whose IoU with the candidate is above `least_iou`. The whole group must call this.
  template <class Group, class Test>
  TIEPOINT_INLINE bool any_near(Group& group, BucketList& list, const Bounds& bounds, Sides sides,
                                std::int64_t label, float least_iou, const Test& suppresses) const {
    static_assert(Group::kSize <= BucketList::kMostThreads);
    int lowest = levels->lowest(), highest = levels->highest();
    if (least_iou > 0) {
      // A box within a square of side s covers at most s² of another, and √2 s of its length. The
      // same holds the other way round, where the 5 also allows for the margins of bounds.
      const float least = max(sqrt(least_iou * sides.longer) * sqrt(sides.shorter),
                              0.7F * least_iou * sides.longer);
      lowest = max(lowest, exponent_of(least));
      highest = min(highest, exponent_of(5 * bounds.extent() / least_iou));
    }
    for (int level = highest; level >= lowest; --level) {
      if (sizes[level] > 0 && any_at_level(group, list, bounds, label, level, suppresses)) {
        return true;
      }
    }
    return false;
  }

 private:
  TIEPOINT_INLINE static std::int64_t cell_of(float coordinate, int level) {
    return static_cast<std::int64_t>(floor(coordinate * unit_of(level)));
  }

  [[nodiscard]] TIEPOINT_INLINE std::uint32_t bucket_at(std::uint32_t column, std::uint32_t row,
                                                        int level, std::uint64_t label) const {
    // Only rows are scattered, so that neighbouring cells share a cache line.
    constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15ULL;
    const std::uint64_t mixed = (label * kOdd + row) * kOdd + level;
    const auto start = static_cast<std::uint32_t>((mixed ^ mixed >> 32U) * kOdd >> 32U);
    return kLevels + ((start + column + (column >> 8U) * 0x9e3779b9U) & (cells - 1));
  }

  template <class Group, class Test>
  TIEPOINT_INLINE bool any_at_level(Group& group, BucketList& list, const Bounds& bounds,
                                    std::int64_t label, int level, const Test& suppresses) const {
    const float unit = unit_of(level);
    const float about_cells =
        ((bounds.right - bounds.left) * unit + 2) * ((bounds.bottom - bounds.top) * unit + 2);
    const bool by_cell = about_cells + Group::kSize < static_cast<float>(sizes[level]);
    std::uint32_t left = 0, top = 0, columns = 1, count = 1;
    if (by_cell) {  // Cell numbers may wrap around: they are only hashed.
      left = cell_of(bounds.left, level) - 1;
      top = cell_of(bounds.top, level) - 1;
      columns = cell_of(bounds.right, level) - left + 1;
      count = columns * static_cast<std::uint32_t>(cell_of(bounds.bottom, level) - top + 1);
    }
    for (std::uint32_t first = 0; first < count; first += Group::kSize) {
      const std::uint32_t cell = first + group.rank();
      std::uint32_t begin = 0, size = 0;
      if (cell < count) {
        const std::uint32_t bucket =
            by_cell ? bucket_at(left + cell % columns, top + cell / columns, level, label) : level;
        begin = begins[bucket];
        size = sizes[bucket];
      }
      if (any_member(group, list, begin, size, suppresses)) return true;
    }
    return false;
  }

  /// Each thread brings a bucket, and takes an equal part of all their members.
  template <class Group, class Test>
  TIEPOINT_INLINE bool any_member(Group& group, BucketList& list, std::uint32_t begin,
                                  std::uint32_t size, const Test& suppresses) const {
    std::uint32_t total = 0;
    const std::uint32_t before = group.exclusive_sum(size, total);
    group.sync();
    list.ends[group.rank()] = before + size;
    list.shifts[group.rank()] = begin - before;
    group.sync();
    for (std::uint32_t first = 0, bucket = 0; first < total; first += Group::kSize) {
      const std::uint32_t place = first + group.rank();
      int found = 0;
      if (place < total) {
        while (Group::kSize > 1 && list.ends[bucket] <= place) ++bucket;
        found = suppresses(members[list.shifts[bucket] + place]) ? 1 : 0;
      }
      if (group.max(found) != 0) return true;
    }
    return false;
  }
};

}  // namespace tiepoint::boxes
