// In intrinsics, because Highway 1.0 has no product of bytes.
#ifdef __x86_64__
#include <immintrin.h>

#include <cstddef>

#include "image/ladder_kernel.h"

namespace tiepoint {
namespace {

constexpr int kTaps = Shrink::kTaps;

[[gnu::target("avx2")]] void filter_column(const Shrink::Taps& taps,
                                           const std::uint8_t (*rows)[Shrink::kSourceWidth],
                                           int width, std::int16_t* sums) {
  __m256i pairs[kTaps / 2];
  for (int t = 0; t < kTaps; t += 2) {
    pairs[t / 2] = _mm256_broadcastw_epi16(_mm_loadu_si16(taps.of + t));
  }
  for (int x = 0; x < width; x += 32) {
    __m256i low = _mm256_setzero_si256();
    __m256i high = low;
    for (int t = 0; t < kTaps; t += 2) {
      const __m256i a = _mm256_load_si256(reinterpret_cast<const __m256i*>(rows[t] + x));
      const __m256i b = _mm256_load_si256(reinterpret_cast<const __m256i*>(rows[t + 1] + x));
      low = _mm256_add_epi16(low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), pairs[t / 2]));
      high = _mm256_add_epi16(high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), pairs[t / 2]));
    }
    auto* out = reinterpret_cast<__m128i*>(sums + x);
    _mm256_storeu2_m128i(out + 2, out, low);
    _mm256_storeu2_m128i(out + 3, out + 1, high);
  }
}

/// Adds neighbouring pairs of `a`, and then of `b`, in each half.
[[gnu::target("avx2")]] inline __m256i fold(__m256i a, __m256i b) {
  const __m256 first = _mm256_castsi256_ps(a);
  const __m256 second = _mm256_castsi256_ps(b);
  return _mm256_add_epi32(_mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88)),
                          _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd)));
}

/// Eight columns of the target from `x` on: four in each half of a register.
[[gnu::target("avx2")]] void filter_rows(const Shrink::Shared& shared, int x,
                                         ImageView<std::uint8_t> target) {
  __m256i taps[4];
  std::ptrdiff_t firsts[8];
  for (int i = 0; i < 4; ++i) {
    taps[i] =
        _mm256_cvtepu8_epi16(_mm_unpacklo_epi64(_mm_loadu_si64(&shared.across.taps[x + i]),
                                                _mm_loadu_si64(&shared.across.taps[x + i + 4])));
  }
  for (int i = 0; i < 8; ++i) firsts[i] = shared.across.firsts[x + i];
  const __m256i half = _mm256_set1_epi32(Shrink::kHalf);
  for (int y = 0; y < target.height; ++y) {
    __m256i pairs[4];
    for (int i = 0; i < 4; ++i) {
      const std::int16_t* row = shared.columns[y];
      pairs[i] = _mm256_madd_epi16(
          _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(row + firsts[i + 4]),
                              reinterpret_cast<const __m128i*>(row + firsts[i])),
          taps[i]);
    }
    const __m256i sums = fold(fold(pairs[0], pairs[1]), fold(pairs[2], pairs[3]));
    const __m256i pixels = _mm256_srai_epi32(_mm256_add_epi32(sums, half), 2 * Shrink::kTapBits);
    const __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(pixels), _mm256_extracti128_si256(pixels, 1));
    _mm_storeu_si64(&target(x, y), _mm_packus_epi16(words, words));
  }
}

/// The same for a whole row, where the ratio is 1 and all columns have the same taps.
[[gnu::target("avx2")]] void filter_row_in_step(const Shrink::Taps& taps, const std::int16_t* sums,
                                                std::uint8_t* target) {
  const __m256i words = _mm256_broadcastsi128_si256(_mm_cvtepu8_epi16(_mm_loadu_si64(&taps)));
  const __m256i pairs[] = {_mm256_shuffle_epi32(words, 0x00), _mm256_shuffle_epi32(words, 0x55),
                           _mm256_shuffle_epi32(words, 0xaa), _mm256_shuffle_epi32(words, 0xff)};
  for (int x = 0; x < Shrink::kTileWidth; x += 16) {
    __m256i even_and_odd[] = {_mm256_set1_epi32(Shrink::kHalf), _mm256_set1_epi32(Shrink::kHalf)};
    for (int t = 0; t < kTaps; ++t) {
      const __m256i pixels = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(sums + x + t));
      even_and_odd[t % 2] =
          _mm256_add_epi32(even_and_odd[t % 2], _mm256_madd_epi16(pixels, pairs[t / 2]));
    }
    const __m256i all =
        _mm256_blend_epi16(_mm256_srli_epi32(even_and_odd[0], 2 * Shrink::kTapBits),
                           _mm256_slli_epi32(even_and_odd[1], 16 - 2 * Shrink::kTapBits), 0xaa);
    _mm_storeu_si128(
        reinterpret_cast<__m128i*>(target + x),
        _mm_packus_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
  }
}

}  // namespace

void Shrink::filter_avx2(Shared& shared, int width, ImageView<std::uint8_t> out) {
  const int* firsts = shared.across.firsts;
  const bool is_in_step = firsts[kTileWidth - 1] - firsts[0] == kTileWidth - 1;
  for (int y = 0; y < out.height; ++y) {
    __builtin_prefetch(out.row(y), 1);
    filter_column(shared.down.taps[y], shared.source + shared.down.firsts[y], width,
                  shared.columns[y]);
  }
  if (is_in_step) {
    for (int y = 0; y < out.height; ++y) {
      filter_row_in_step(shared.across.taps[0], shared.columns[y] + firsts[0], out.row(y));
    }
  } else {
    for (int x = 0; x < kTileWidth; x += 8) tiepoint::filter_rows(shared, x, out);
  }
}

}  // namespace tiepoint
#endif
