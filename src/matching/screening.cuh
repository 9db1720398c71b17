// The shape of the screen's work for each format, and what it leaves of a query.
#pragma once

#include <type_traits>

#include "matching/screen_digest.cuh"
#include "matching/search.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::matching {

/// Each of the four threads that share a query sees one run of each strip.
inline constexpr int kRunsInStrip = kStripRows / kRunRows;

/// A block takes one tile and one slice of its targets.
struct Slicing {
  std::uint32_t most, blocks;

  /// A single pair shares all blocks among its busy tiles, whose number only the GPU knows.
  [[nodiscard]] __device__ std::uint32_t slices(const Search& search) const {
    if (search.jobs != nullptr) return most;
    return min(most, blocks / max(divide_up(search.task(0).end_slot, kTileSlots), 1U));
  }
};

/// The strips of one of the slices that a set is cut into, to fill the GPU. The first is empty only
/// if the set is.
struct Slice {
  __device__ Slice(const SetView& set, std::uint32_t index, std::uint32_t slices)
      : begin(divide_up(set.strips() * index, slices)),
        end(divide_up(set.strips() * (index + 1), slices)) {}
  std::uint32_t begin, end;
};

/// Floats are costly to work out again, so their runs are ranked in pieces of this many rows.
inline constexpr int kPieceRows = 4;

/// What one thread found for a query of floats, as lower bounds on costs.
struct FloatLeads {
  float bounds[3];  ///< Of its best two pieces, and of all its others.
  std::uint32_t first_rows[2];
  float slack;  ///< The error that the query's own norm allows. Infinite if it overflowed a half.
};

/// `Stride` is that of the set's rows.
template <class RowKindType, int Stride>
struct Screening {
  using RowKind = RowKindType;
  static constexpr int kStride = Stride;
  static constexpr bool kIsFloat = std::is_same_v<RowKind, Floats>;
  static constexpr bool kIsPacked = std::is_same_v<RowKind, Nibbles>;
  using Score = std::conditional_t<kIsFloat, float, std::int32_t>;
  /// Integer kinds leave exact keys, one BestTwo a slice, and floats one FloatLeads a thread.
  using Leads = std::conditional_t<kIsFloat, FloatLeads, BestTwo>;
  static constexpr int kLeadsInSlice = kIsFloat ? kRunsInStrip : 1;

  static constexpr int kRowBytes = kIsFloat ? Stride / 2 : Stride;  ///< As the screen fetches them.
  static constexpr int kOperandBytes = kIsPacked ? 2 * kRowBytes : kRowBytes;
  static constexpr int kSteps = kOperandBytes / 32;

  static constexpr int kQueryBlocks = kSteps <= 4 ? 4 : 2;  ///< Of 16 queries, in a warp.
  static constexpr int kThreads = kTileSlots / (16 * kQueryBlocks) * 32;
  static constexpr int kResidentBlocks = kSteps <= 4 ? 3 : 1;

  /// The strips in shared memory at once.
  static constexpr int stages(bool copies_are_asynchronous) {
    return copies_are_asynchronous ? (kSteps <= 8 ? 3 : 2) : 1;
  }
};

/// A thread's best pieces for a query of floats.
struct FloatRanking {
  float best = HUGE_VALF, second = HUGE_VALF, rest = HUGE_VALF;
  std::uint32_t best_row = 0, second_row = 0;

  __device__ __forceinline__ void offer(float score, std::uint32_t row) {
    const bool is_best = score < best;
    second_row = select(is_best, best_row, select(score < second, row, second_row));
    best_row = select(is_best, row, best_row);
    rest = fminf(rest, fmaxf(second, score));
    second = fminf(second, fmaxf(best, score));
    best = fminf(best, score);
  }
};

/// Its best runs of integers, in the current stretch alone, where a score tells its row.
struct StretchRanking {
  std::int32_t best = kNoBias, second = kNoBias;

  __device__ __forceinline__ void offer(std::int32_t score) {
    second = min(second, max(best, score));
    best = min(best, score);
  }
};

/// The best of all finished stretches. It is seldom used, and so kept in shared memory.
struct alignas(16) IntegerRanking {
  std::int32_t best, second;
  std::uint32_t best_stretch, second_stretch;

  __device__ __forceinline__ void offer(std::int32_t score, std::uint32_t stretch) {
    const std::int32_t rival = score | (kPlaces - 1);  // The later loses a tie, whatever its place.
    if (rival < second) second = score, second_stretch = stretch;
    if (rival < best) *this = {score, best, stretch, best_stretch};
  }
};

}  // namespace tiepoint::matching
