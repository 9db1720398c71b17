// The search among those targets that a known geometry allows.
#pragma once

#include <cstring>

#include "matching/plain_kernel.h"
#include "tiepoint/guided_match.h"

namespace tiepoint::matching {

struct GuideView {
  Guide::Kind kind;
  Mat3f matrix;  ///< Of norm 1.
  float squared_error;
  const Vec2f* first_points;
  const Vec2f* second_points;

  /// Neither test divides, so a point at infinity or on an epipole needs no care.
  template <bool IsEpipolar>
  [[nodiscard]] TIEPOINT_INLINE bool allows(Vec2f first, Vec2f second) const {
    const Vec3f image = matrix * Vec3f{first[0], first[1], 1};
    if constexpr (IsEpipolar) {
      const Vec3f point{second[0], second[1], 1};
      const float steepness =
          min(square(image[0]) + square(image[1]),
              square(dot(matrix.col(0), point)) + square(dot(matrix.col(1), point)));
      return square(dot(image, point)) <= squared_error * steepness;
    } else {
      return square(image[0] - second[0] * image[2]) + square(image[1] - second[1] * image[2]) <=
             squared_error * square(image[2]);
    }
  }
};

/// An item is a slot.
template <class RowKind>
struct SearchGuided {
  static constexpr int kGroupSize = 32;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 16;
  static constexpr std::uint32_t kTested = 256;  ///< Targets at a time.
  struct Shared {
    alignas(8) std::uint8_t is_allowed[kTested];
  };
  Search search;
  const GuideView* guides;  ///< By pair.

  template <class Group>
  TIEPOINT_INLINE void operator()(Group& group, std::size_t slot) const {
    const Task task = search.task(slot);
    if (slot >= task.end_slot) return;
    const std::uint32_t query = search.query(task, slot);
    const GuideView guide = guides[task.pair];
    BestTwo found;
    for (std::uint32_t begin = 0; begin < task.targets.count; begin += kTested) {
      const std::uint32_t count = min(kTested, task.targets.count - begin);
      if (guide.kind == Guide::Kind::kEpipolar) {
        test<true>(group, guide, query, begin, count);
      } else {
        test<false>(group, guide, query, begin, count);
      }
      group.sync();
      for (std::uint32_t i = 0; i < count; i += 8) {
        std::uint64_t eight = 0;
        std::memcpy(&eight, group.shared().is_allowed + i, sizeof(eight));
        for (; eight != 0; eight &= eight - 1) {
          // Subtracting 1 flips the bits up to the lowest that is set.
          const std::uint32_t row = begin + i + Bits::of_units(eight, eight - 1) / 8;
          offer_rows<RowKind>(group, search.row(task.queries, query), task.targets,
                              search.format.stride, row, row + 1, found);
        }
      }
      group.sync();
    }
    if (group.rank() == 0) search.deliver(task, query, found);
  }

 private:
  template <bool IsEpipolar, class Group>
  TIEPOINT_INLINE void test(Group& group, const GuideView& guide, std::uint32_t query,
                            std::uint32_t begin, std::size_t count) const {
    std::uint8_t* __restrict is_allowed = group.shared().is_allowed;
    if (search.pass == Search::Pass::kConfirm) {
      const Vec2f own = guide.second_points[query];
      group.for_each(count, [&](std::size_t i) {
        is_allowed[i] = guide.allows<IsEpipolar>(guide.first_points[begin + i], own);
      });
    } else {
      const Vec2f own = guide.first_points[query];
      group.for_each(count, [&](std::size_t i) {
        is_allowed[i] = guide.allows<IsEpipolar>(own, guide.second_points[begin + i]);
      });
    }
    group.for_each(kTested - count, [&](std::size_t i) { is_allowed[count + i] = 0; });
  }
};

}  // namespace tiepoint::matching
