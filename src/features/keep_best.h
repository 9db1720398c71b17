// Choosing the best items of a list, without sorting it and without the host knowing its length.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/atomics.h"
#include "tiepoint/scalar.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// A merit on a logarithmic scale. Higher is better, and 0 marks an empty slot.
using Grade = std::uint16_t;
inline constexpr int kGradesPerDoubling = 512;
inline constexpr int kGradeCount = 16 * kGradesPerDoubling;

/// Tells merits from 2^-7 to 2^9 apart, to one part in 500. Devices round log2 differently, so this
/// takes the exponent and a parabola in the mantissa, which is within 0.01 of it.
TIEPOINT_INLINE Grade grade_of(float merit) {
  constexpr int kOne = 1 << 15;
  const int linear = (std::bit_cast<int>(merit) - std::bit_cast<int>(0x1p-7F)) / (1 << 8);
  const int fraction = linear % kOne;
  const int bulge = fraction * (kOne - fraction) / kOne * 355 / 1024;
  const int grade = (linear + bulge) / (kOne / kGradesPerDoubling);
  return static_cast<Grade>(min(max(grade, 1), kGradeCount - 1));
}

/// The grade of each slot of a list. A kernel sets each slot once.
struct Grades {
  std::span<Grade> slots;
  std::uint32_t* histogram;  ///< kGradeCount zeros at first.

  TIEPOINT_INLINE void set(std::size_t slot, Grade grade) const {
    slots[slot] = grade;
    atomic_add(histogram[grade], 1);
  }
  TIEPOINT_INLINE void set_empty(std::size_t slot) const { slots[slot] = 0; }
};

/// Fills `kept` with the indices of the best slots, in rising order, and writes to `*count` how
/// many it found. Of equal grades, the first are kept.
void keep_best(const Grades& grades, std::span<std::uint32_t> kept, std::uint32_t* count,
               const Stream& stream);

}  // namespace tiepoint
