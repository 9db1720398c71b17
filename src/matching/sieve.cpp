#include "matching/sieve.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "matching/plain_kernel.h"
#include "matching/sketch.h"
#include "tiepoint/detail/cpu_launch.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tiepoint::matching {
namespace {

/// Bit i says whether `scores[i]`, of 64, is in [low, high].
inline std::uint64_t within(const std::uint16_t* scores, int low, int high) {
  std::uint64_t mask = 0;
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics)
  const __m128i start = _mm_set1_epi16(static_cast<std::int16_t>(low));
  const __m128i span = _mm_set1_epi16(static_cast<std::int16_t>(high - low));
  const auto test = [&](unsigned i) {
    const __m128i eight = _mm_loadu_si128(reinterpret_cast<const __m128i*>(scores + i));
    return _mm_cmpeq_epi16(_mm_subs_epu16(_mm_sub_epi16(eight, start), span), _mm_setzero_si128());
  };
  for (unsigned i = 0; i < 64; i += 16) {
    mask |= static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_packs_epi16(test(i), test(i + 8))))
            << i;
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (unsigned i = 0; i < 64; ++i)
    mask |= std::uint64_t{scores[i] >= low && scores[i] <= high} << i;
#endif
  return mask;
}

template <class Body>
inline void for_each_bit(std::uint64_t mask, Body body) {
  for (; mask != 0; mask &= mask - 1) body(static_cast<std::uint32_t>(std::countr_zero(mask)));
}

/// An item is a run of slots.
template <class RowKind>
struct Sieve {
  static constexpr int kGroupSize = 1;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kSlots = 64;
  Search search;
  void (*score)(const ScoreTable&);

  template <class Group>
  TIEPOINT_INLINE void operator()(Group& group, std::size_t item) const {
    const std::size_t begin = item * kSlots;
    const Task task = search.task(begin);
    const std::size_t end = std::min<std::size_t>(begin + kSlots, task.end_slot);
    if (task.targets.digest == nullptr || end <= begin) {
      for (std::size_t slot = begin; slot < end; ++slot)
        SearchPlainly<RowKind>{search}(group, slot);
      return;
    }

    const Sketch sketch(task.targets, search.format);
    ScoreTable table = sketch.table();
    table.minima_stride = round_up<std::size_t>(table.strips, 64);
    std::vector<std::uint8_t> sketches(kScoredQueries * table.length);
    std::vector<std::uint16_t> minima(kScoredQueries * table.minima_stride, kNoScore);
    Buffer<std::uint16_t> scores(kScoredQueries * task.targets.padded_count(), Stream());
    table.queries = sketches.data();
    table.minima = minima.data();
    table.scores = scores.data();

    for (std::size_t first = begin; first < end; first += kScoredQueries) {
      std::array<const std::uint8_t*, kScoredQueries> rows{};
      std::array<ScoreBound, kScoredQueries> bounds;
      for (std::size_t i = 0; i < kScoredQueries; ++i) {
        rows[i] = search.row(task.queries, search.query(task, std::min(first + i, end - 1)));
      }
      sketch.sketch_queries(rows, sketches.data(), bounds.data());
      score(table);
      for (std::size_t i = 0; i < std::min(kScoredQueries, end - first); ++i) {
        search.deliver(task, search.query(task, first + i),
                       settle(group, task.targets, table, i, rows[i], bounds[i]));
      }
    }
  }

  /// Takes the scores in bands that double in width, as each row found may shorten the reach.
  template <class Group>
  TIEPOINT_INLINE BestTwo settle(Group& group, const SetView& targets, const ScoreTable& table,
                                 std::size_t query, const std::uint8_t* row,
                                 const ScoreBound& bound) const {
    const std::uint16_t* minima = table.minima + query * table.minima_stride;
    std::uint16_t least = kNoScore;
    for (std::size_t i = 0; i < table.minima_stride; ++i) least = std::min(least, minima[i]);

    BestTwo found{kNoKey, kFarKey};
    int band = bound.is_cost ? 4 : 256;
    int low = least;
    int high = std::min(low + band, kNoScore - 1);
    for (; low <= high; band *= 2) {
      for (std::uint32_t first = 0; first < table.strips; first += 64) {
        for_each_bit(within(minima + first, 0, high), [&](std::uint32_t i) {
          const std::uint32_t strip = first + i;
          for_each_bit(within(table.scores_of(strip, query), low, high), [&](std::uint32_t k) {
            const std::uint32_t target = strip * kStripRows + k;
            offer_rows<RowKind>(group, row, targets, search.format.stride, target,
                                std::min(target + 1, targets.count), found);
          });
        });
      }
      low = high + 1;
      high = std::min(high + band, bound.highest_score(search.goal.reach(found)));
    }
    return found;
  }
};

}  // namespace

void sieve(const Search& search, const Scorer& scorer) {
  const auto score =
      search.format.kind == Kind::kBits ? scorer.sum_differing_bits : scorer.sum_products;
  visit_kind(search.format.kind, [&]<class RowKind>(RowKind) {
    detail::launch_cpu(search.slots() / Sieve<RowKind>::kSlots, Sieve<RowKind>{search, score});
  });
}

}  // namespace tiepoint::matching
