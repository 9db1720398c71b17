// In intrinsics, because Highway 1.0 has no product of bytes.
#ifdef __x86_64__
#include <immintrin.h>

#include <cstring>

#include "features/latch_bits.h"
#include "tiepoint/detail/cpu_group.h"

#define TIEPOINT_AVX2 [[gnu::target("avx2")]]

namespace tiepoint {
namespace {

using Window = LatchWindow;
constexpr int kRowBytes = Window::kPitch * Window::kBlockBytes;
constexpr int kOverrun = Window::kBlockSide - 1;  ///< Pixels that are loaded beyond the region.

TIEPOINT_AVX2 inline __m256i load(const void* bytes) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
}

TIEPOINT_AVX2 inline __m256i broadcast_four(const void* bytes) {
  int word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return _mm256_set1_epi32(word);
}

/// The 4 x 4 pixels from `a` on, and those from `b` on.
TIEPOINT_AVX2 inline __m256i load_squares(const std::uint8_t* a, const std::uint8_t* b,
                                          std::ptrdiff_t stride) {
  __m256i halves[2];
  for (int i = 0; i < 2; ++i) {
    const std::uint8_t* first = i == 0 ? a : b;
    halves[i] = _mm256_blend_epi32(
        _mm256_blend_epi32(broadcast_four(first), broadcast_four(first + stride), 0x22),
        _mm256_blend_epi32(broadcast_four(first + 2 * stride), broadcast_four(first + 3 * stride),
                           0x88),
        0xcc);
  }
  return _mm256_blend_epi32(halves[0], halves[1], 0xf0);
}

/// Each block is one shuffle of the 4 x 4 pixels that it falls within.
TIEPOINT_AVX2 void sample(const Window& window, const std::uint8_t* region, int stride,
                          std::uint8_t* samples) {
  const int reach = max(abs(window.offset(0, 0).x), abs(window.offset(0, 0).y));
  std::uint8_t offsets[2][2 * Window::kBlockBytes];
  for (int i = 0; i < 2 * Window::kBlockBytes; ++i) {
    const auto [x, y] =
        window.offset(i % Window::kBlockSide, i / Window::kBlockSide % Window::kBlockSide);
    offsets[0][i] = x + reach;
    offsets[1][i] = y + reach;
  }
  constexpr int kFraction = (1 << Window::kCoarseBits) - 1;
  int starts[square(Window::kBlocks)];
  std::uint16_t fractions[square(Window::kBlocks)];
  for (int row = 0; row < Window::kBlocks; ++row) {
    TIEPOINT_NO_UNROLL
    for (int column = 0; column < Window::kBlocks; ++column) {
      const int x = window.block(column, row).x - reach;
      const int y = window.block(column, row).y - reach;
      starts[row * Window::kBlocks + column] =
          (y >> Window::kCoarseBits) * stride + (x >> Window::kCoarseBits);
      fractions[row * Window::kBlocks + column] = (x & kFraction) | (y & kFraction) << 8;
    }
  }

  const __m256i offsets_x = load(offsets[0]);
  const __m256i offsets_y = load(offsets[1]);
  const __m256i pick_x = _mm256_set_m128i(_mm_set1_epi8(2), _mm_set1_epi8(0));
  const __m256i pick_y = _mm256_set_m128i(_mm_set1_epi8(3), _mm_set1_epi8(1));
  for (int row = 0; row < Window::kBlocks; ++row) {
    for (int column = 0; column < Window::kBlocks; column += 2) {
      const int i = row * Window::kBlocks + column;
      const __m256i fraction = broadcast_four(fractions + i);
      const __m256i x = _mm256_add_epi8(_mm256_shuffle_epi8(fraction, pick_x), offsets_x);
      const __m256i y = _mm256_add_epi8(_mm256_shuffle_epi8(fraction, pick_y), offsets_y);
      const __m256i index = _mm256_or_si256(
          _mm256_and_si256(_mm256_srli_epi16(x, Window::kCoarseBits), _mm256_set1_epi8(0x3)),
          _mm256_and_si256(_mm256_srli_epi16(y, Window::kCoarseBits - 2), _mm256_set1_epi8(0xc)));
      const __m256i pixels = _mm256_shuffle_epi8(
          load_squares(region + starts[i], region + starts[i + 1], stride), index);
      _mm256_store_si256(
          reinterpret_cast<__m256i*>(samples + row * kRowBytes + column * Window::kBlockBytes),
          _mm256_and_si256(_mm256_srli_epi16(pixels, 1), _mm256_set1_epi8(0x7f)));
    }
  }
}

/// Eight parts of the dot product of samples and signed bytes, times a factor. With 7 bits, nothing
/// saturates.
TIEPOINT_AVX2 inline __m256i dot(__m256i samples, __m256i others, std::int16_t factor) {
  return _mm256_madd_epi16(_mm256_maddubs_epi16(samples, others), _mm256_set1_epi16(factor));
}

/// Leaves eight parts of the sum of each patch's squares, where the samples have its first row.
TIEPOINT_AVX2 void sum_squares(const std::uint8_t* samples, std::uint8_t* squares) {
  for (int first = 0; first < Window::kBlocks * Window::kBlockBytes; first += sizeof(__m256i)) {
    __m256i above = dot(load(samples + first), load(samples + first), 1);
    for (int at = first; at + kRowBytes < Window::kBytes; at += kRowBytes) {
      const __m256i below = dot(load(samples + at + kRowBytes), load(samples + at + kRowBytes), 1);
      _mm256_store_si256(reinterpret_cast<__m256i*>(squares + at), _mm256_add_epi32(above, below));
      above = below;
    }
  }
}

/// Eight parts of (b - a)² - (c - a)², which is b² - c² + 2 a (c - b).
TIEPOINT_AVX2 inline __m256i lead(const std::uint8_t* samples, const ByteTriplets& byte, int bit) {
  const std::uint8_t* a = samples + byte.anchor;
  const std::uint8_t* b = samples + byte.pairs[bit].first;
  const std::uint8_t* c = samples + byte.pairs[bit].second;
  __m256i parts = _mm256_sub_epi32(load(b + Window::kBytes), load(c + Window::kBytes));
  for (const int row : {0, kRowBytes}) {
    const __m256i difference = _mm256_sub_epi8(load(c + row), load(b + row));
    parts = _mm256_add_epi32(parts, dot(load(a + row), difference, 2));
  }
  return parts;
}

/// Two parts each of the leads of four triplets.
TIEPOINT_AVX2 inline __m256i four_leads(const std::uint8_t* samples, const ByteTriplets& byte,
                                        int bit) {
  return _mm256_hadd_epi32(
      _mm256_hadd_epi32(lead(samples, byte, bit), lead(samples, byte, bit + 1)),
      _mm256_hadd_epi32(lead(samples, byte, bit + 2), lead(samples, byte, bit + 3)));
}

/// The samples have as much room after them, for their squares.
TIEPOINT_AVX2 void compare(std::uint8_t* samples, int bytes, std::uint8_t* row) {
  sum_squares(samples, samples + Window::kBytes);
  for (int byte = 0; byte < bytes; ++byte) {
    const __m256i low = four_leads(samples, kTripletOffsets.of[byte], 0);
    const __m256i high = four_leads(samples, kTripletOffsets.of[byte], 4);
    const __m256i leads = _mm256_add_epi32(_mm256_blend_epi32(low, high, 0xf0),
                                           _mm256_permute2x128_si256(low, high, 0x21));
    row[byte] = static_cast<std::uint8_t>(_mm256_movemask_ps(_mm256_castsi256_ps(leads)));
  }
}

}  // namespace

void compare_patches_avx2(const LatchWindow& window, int bytes, std::uint8_t* row) {
  alignas(64) std::uint8_t samples[2 * Window::kBytes];
  const GreyView& level = window.level;
  const Region& region = window.region;
  if (region.left >= 0 && region.left + region.width <= level.width && region.top >= 0 &&
      region.top + region.height + kOverrun <= level.height) {
    sample(window, &level(region.left, region.top), static_cast<int>(level.stride), samples);
  } else {
    alignas(kChunkPixels)
        std::uint8_t pixels[Window::kMostRegionHeight + kOverrun + 1][Window::kMostRegionWidth];
    copy_region(CpuGroup<Window>(), level, region, pixels);
    sample(window, &pixels[0][0], Window::kMostRegionWidth, samples);
  }
  compare(samples, bytes, row);
}

}  // namespace tiepoint
#endif
