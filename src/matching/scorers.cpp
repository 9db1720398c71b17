#include "matching/scorers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "tiepoint/detail/cpu_launch.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tiepoint::matching {
namespace {

constexpr std::uint8_t bits_in_nibble(std::uint8_t x) {
  return static_cast<std::uint8_t>(x - (x >> 1U) - (x >> 2U) - (x >> 3U));
}

/// `term(query, targets, row)` is what two bytes of the sketches add to a row's score.
template <class Term>
void score_portably(const ScoreTable& table, Term term) {
  for (std::size_t strip = 0; strip < table.strips; ++strip) {
    const std::uint8_t* targets = table.targets + strip * table.length * kStripRows;
    for (std::size_t query = 0; query < kScoredQueries; ++query) {
      std::array<std::uint16_t, kStripRows> sums{};
      std::copy_n(table.biases + strip * kStripRows, kStripRows, sums.begin());
      for (std::size_t i = 0; i < table.length; i += 2) {
        for (std::size_t row = 0; row < kStripRows; ++row) {
          sums[row] +=
              term(table.queries + query * table.length + i, targets + i * kStripRows, row);
        }
      }
      std::ranges::copy(sums, table.scores_of(strip, query));
      table.minima[query * table.minima_stride + strip] = std::ranges::min(sums);
    }
  }
}

void sum_products_portably(const ScoreTable& table) {
  score_portably(table,
                 [](const std::uint8_t* query, const std::uint8_t* targets, std::size_t row) {
                   return query[0] * static_cast<std::int8_t>(targets[2 * row]) +
                          query[1] * static_cast<std::int8_t>(targets[2 * row + 1]);
                 });
}

void sum_differing_bits_portably(const ScoreTable& table) {
  score_portably(table,
                 [](const std::uint8_t* query, const std::uint8_t* targets, std::size_t row) {
                   return bits_in_nibble(query[0] ^ targets[row]) +
                          bits_in_nibble(query[1] ^ targets[kStripRows + row]);
                 });
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics): no portable library has these products.

/// A block of sums is this many queries by two vectors, which leaves registers for the operands.
constexpr std::size_t kBlockQueries = 4;

[[gnu::target("avx2")]] inline __m256i load(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
[[gnu::target("avx2")]] inline void store(void* to, __m256i values) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), values);
}

[[gnu::target("avx2")]] inline void store_minima(const ScoreTable& table, std::size_t strip) {
  TIEPOINT_UNROLL
  for (std::size_t query = 0; query < kScoredQueries; ++query) {
    const std::uint16_t* scores = table.scores_of(strip, query);
    const __m256i least = _mm256_min_epu16(_mm256_min_epu16(load(scores), load(scores + 16)),
                                           _mm256_min_epu16(load(scores + 32), load(scores + 48)));
    const __m128i half =
        _mm_min_epu16(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1));
    table.minima[query * table.minima_stride + strip] =
        static_cast<std::uint16_t>(_mm_cvtsi128_si32(_mm_minpos_epu16(half)));
  }
}

/// Keeps a sum in its register, where the compiler would reorder the additions and spill.
[[gnu::target("avx2")]] inline void pin(__m256i& sum) { asm("" : "+x"(sum)); }

[[gnu::target("avx2")]] void sum_products_avx2(const ScoreTable& shared_table) {
  const ScoreTable table = shared_table;
  const std::size_t steps = table.length / 2;
  // Each pair of bytes twice over, as only a broadcast of 32 bits is a plain load.
  std::vector<std::int32_t> pairs(steps * kScoredQueries);
  for (std::size_t query = 0; query < kScoredQueries; ++query) {
    for (std::size_t step = 0; step < steps; ++step) {
      std::uint16_t pair = 0;
      std::memcpy(&pair, table.queries + query * table.length + 2 * step, sizeof(pair));
      pairs[step * kScoredQueries + query] = static_cast<std::int32_t>(pair * 0x10001U);
    }
  }
  for (std::size_t strip = 0; strip < table.strips; ++strip) {
    for (std::size_t block = 0; block < 4; ++block) {
      const std::size_t row = block / 2 * 32;
      const std::size_t first = block % 2 * kBlockQueries;
      const std::uint8_t* targets = table.targets + strip * table.length * kStripRows + 2 * row;
      const std::int32_t* factors = pairs.data() + first;
      __m256i sums[kBlockQueries][2];
      for (auto& sum : sums) {
        sum[0] = load(table.biases + strip * kStripRows + row);
        sum[1] = load(table.biases + strip * kStripRows + row + 16);
      }
      for (std::size_t step = 0; step < steps; step += 4) {
        TIEPOINT_UNROLL
        for (int k = 0; k < 4; ++k, targets += 2 * kStripRows, factors += kScoredQueries) {
          const __m256i halves[2] = {load(targets), load(targets + 32)};
          TIEPOINT_UNROLL
          for (std::size_t i = 0; i < kBlockQueries; ++i) {
            const __m256i factor = _mm256_set1_epi32(factors[i]);
            for (int half = 0; half < 2; ++half) {
              __m256i& sum = sums[i][half];
              pin(sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(factor, halves[half])));
            }
          }
        }
      }
      TIEPOINT_UNROLL
      for (std::size_t i = 0; i < kBlockQueries; ++i) {
        store(table.scores_of(strip, first + i) + row, sums[i][0]);
        store(table.scores_of(strip, first + i) + row + 16, sums[i][1]);
      }
    }
    store_minima(table, strip);
  }
}

/// `to` = `from` + `counts`, for 32 of each.
[[gnu::target("avx2")]] inline void add_counts(const std::uint16_t* from, __m256i counts,
                                               std::uint16_t* to) {
  store(to, _mm256_add_epi16(load(from), _mm256_cvtepu8_epi16(_mm256_castsi256_si128(counts))));
  store(to + 16, _mm256_add_epi16(load(from + 16),
                                  _mm256_cvtepu8_epi16(_mm256_extracti128_si256(counts, 1))));
}

using Lookup = std::array<std::uint8_t, 32>;

/// One shuffle looks 32 targets' nibbles up in a table of their distances to those of two queries,
/// one in each half of a byte. Four such steps are added before the halves are parted, for which
/// the first counts a distance of 4 as 3. The order is [step / 4][pair of queries][step % 4].
[[gnu::target("avx2")]] Buffer<Lookup> make_lookups(const ScoreTable& table) {
  Buffer<Lookup> lookups(table.length * kScoredQueries / 2, Stream());
  const __m128i values = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const std::size_t step = i / 16 * 4 + i % 4;
    const __m128i counts =
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, i % 4 == 0 ? 3 : 4);
    const auto distances = [&](std::size_t query) {
      return _mm_xor_si128(
          values, _mm_set1_epi8(static_cast<char>(table.queries[query * table.length + step])));
    };
    const __m128i low = _mm_shuffle_epi8(counts, distances(i / 4 % 4 * 2));
    const __m128i high = _mm_shuffle_epi8(counts, distances(i / 4 % 4 * 2 + 1));
    store(lookups.data() + i,
          _mm256_broadcastsi128_si256(_mm_or_si128(low, _mm_slli_epi16(high, 4))));
  }
  return lookups;
}

/// Scores 32 targets from `row` on, over the 256 bits from `step` on, whose counts fit a byte.
[[gnu::target("avx2")]] inline void add_256_bits(const ScoreTable& table, const Lookup* lookup,
                                                 std::size_t strip, std::size_t row,
                                                 std::size_t step) {
  const __m256i low_half = _mm256_set1_epi8(15);
  const std::uint8_t* targets = table.targets + (strip * table.length + step) * kStripRows + row;
  __m256i mixed[kScoredQueries / 2] = {};
  __m256i high[kScoredQueries / 2] = {};
  for (int round = 0; round < 16; ++round, targets += 4 * kStripRows) {
    __m256i nibbles[4];
    for (int k = 0; k < 4; ++k) pin(nibbles[k] = load(targets + k * kStripRows));
    TIEPOINT_UNROLL
    for (std::size_t i = 0; i < kScoredQueries / 2; ++i) {
      __m256i both = _mm256_shuffle_epi8(load(lookup++), nibbles[0]);
      for (int k = 1; k < 4; ++k)
        pin(both = _mm256_add_epi8(both, _mm256_shuffle_epi8(load(lookup++), nibbles[k])));
      pin(mixed[i] = _mm256_add_epi8(mixed[i], both));
      pin(high[i] =
              _mm256_add_epi8(high[i], _mm256_and_si256(_mm256_srli_epi16(both, 4), low_half)));
    }
  }
  TIEPOINT_UNROLL
  for (std::size_t query = 0; query < kScoredQueries; ++query) {
    const __m256i carried = _mm256_slli_epi16(_mm256_and_si256(high[query / 2], low_half), 4);
    std::uint16_t* scores = table.scores_of(strip, query) + row;
    add_counts(step == 0 ? table.biases + strip * kStripRows + row : scores,
               query % 2 == 0 ? _mm256_sub_epi8(mixed[query / 2], carried) : high[query / 2],
               scores);
  }
}

[[gnu::target("avx2")]] void sum_differing_bits_avx2(const ScoreTable& shared_table) {
  const ScoreTable table = shared_table;
  const Buffer<Lookup> lookups = make_lookups(table);
  for (std::size_t strip = 0; strip < table.strips; ++strip) {
    for (std::size_t step = 0; step < table.length; step += 64) {
      for (std::size_t row = 0; row < kStripRows; row += 32) {
        add_256_bits(table, lookups.data() + step * kScoredQueries / 2, strip, row, step);
      }
    }
    store_minima(table, strip);
  }
}

/// Interleaves two steps to get four bytes a row. Packing the sums puts the rows in order again.
[[gnu::target("avx2,avx512f,avx512bw,avx512vnni")]] void sum_products_vnni(
    const ScoreTable& shared_table) {
  const ScoreTable table = shared_table;
  const __m512i low_words = _mm512_set1_epi32(0xffff);
  for (std::size_t strip = 0; strip < table.strips; ++strip) {
    for (std::size_t row = 0; row < kStripRows; row += 32) {
      const std::uint8_t* targets = table.targets + strip * table.length * kStripRows + 2 * row;
      __m512i sums[kScoredQueries][2] = {};
      for (std::size_t i = 0; i < table.length; i += 4, targets += 4 * kStripRows) {
        const __m512i early = _mm512_loadu_si512(targets);
        const __m512i late = _mm512_loadu_si512(targets + 2 * kStripRows);
        const __m512i halves[2] = {_mm512_unpacklo_epi16(early, late),
                                   _mm512_unpackhi_epi16(early, late)};
        TIEPOINT_UNROLL
        for (std::size_t query = 0; query < kScoredQueries; ++query) {
          std::int32_t four = 0;
          std::memcpy(&four, table.queries + query * table.length + i, sizeof(four));
          const __m512i factor = _mm512_set1_epi32(four);
          for (int half = 0; half < 2; ++half) {
            // GCC 12 copies each sum to another register and back around the intrinsic.
            asm("vpdpbusd %2, %1, %0" : "+v"(sums[query][half]) : "v"(factor), "v"(halves[half]));
          }
        }
      }
      const __m512i biases = _mm512_loadu_si512(table.biases + strip * kStripRows + row);
      TIEPOINT_UNROLL
      for (std::size_t query = 0; query < kScoredQueries; ++query) {
        const __m512i packed = _mm512_packus_epi32(_mm512_and_si512(sums[query][0], low_words),
                                                   _mm512_and_si512(sums[query][1], low_words));
        _mm512_storeu_si512(table.scores_of(strip, query) + row, _mm512_add_epi16(packed, biases));
      }
    }
    store_minima(table, strip);
  }
}

// NOLINTEND(portability-simd-intrinsics)
#endif

std::vector<Scorer> find_scorers() {
  std::vector<Scorer> found{{sum_products_portably, sum_differing_bits_portably}};
#ifdef __x86_64__
  if (!use_avx2()) return found;
  found.push_back({sum_products_avx2, sum_differing_bits_avx2});
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni")) {
    found.push_back({sum_products_vnni, sum_differing_bits_avx2});
  }
#endif
  return found;
}

}  // namespace

std::span<const Scorer> scorers() {
  static const std::vector<Scorer> found = find_scorers();
  return found;
}

}  // namespace tiepoint::matching
