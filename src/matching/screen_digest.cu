#include "matching/screen_digest.cuh"

#include "matching/screen.h"
#include "tiepoint/detail/cuda_launch.cuh"

namespace tiepoint::matching {
namespace {

using detail::launch_cuda;

template <class RowKind>
struct IntegerBiases {
  static constexpr int kGroupSize = kCostThreads;
  SetView set;
  std::uint32_t stride;
  std::int32_t* biases;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t row) const {
    const auto* words = reinterpret_cast<const std::uint32_t*>(set.rows + row * stride);
    std::uint32_t norm = 0;
    group.for_each(stride / 4, [&](std::uint32_t i) { norm += RowKind::of_words(words[i], 0); });
    norm = group.sum(norm);
    const std::uint32_t place = row / kStripRows % kStretchStrips * kRunRows + row % kRunRows;
    if (group.rank() == 0) biases[row] = row < set.count ? norm * kPlaces + place : kNoBias;
  }
};

/// The mean of a sample. An item is an element.
struct FindCentre {
  static constexpr int kGroupSize = 32;
  SetView set;
  std::uint32_t width;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t element) const {
    const std::size_t row = std::size_t{set.count} * group.rank() / kGroupSize;
    const float sum = group.sum(reinterpret_cast<const float*>(set.rows)[row * width + element]);
    if (group.rank() != 0) return;
    const FloatDigest digest(set, width);
    digest.centre[element] = sum / kGroupSize;
    if (element == 0) *digest.inverted_spread = ~0U;
  }
};

/// An item is a run.
struct FindSpread {
  static constexpr int kGroupSize = 256;
  SetView set;
  std::uint32_t width;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t run) const {
    const FloatDigest digest(set, width);
    const float* values = reinterpret_cast<const float*>(set.rows) + run * kRunRows * width;
    float spread = 0;
    group.for_each(min<std::uint32_t>(kRunRows, set.count - run * kRunRows) * width,
                   [&](std::uint32_t i) {
                     spread = fmaxf(spread, fabsf(values[i] - digest.centre[i & (width - 1)]));
                   });
    spread = group.max(spread);
    if (group.rank() == 0) atomic_min(*digest.inverted_spread, ~__float_as_uint(spread));
  }
};

struct RoundRows {
  static constexpr int kGroupSize = 8;
  SetView set;
  std::uint32_t width;

  template <class Group>
  __device__ void operator()(Group& group, std::size_t row) const {
    const FloatDigest digest(set, width);
    const float factor = row < set.count ? digest.scale() : 0;
    float norm = 0;
    group.for_each(width / 8, [&](std::uint32_t i) {
      reinterpret_cast<uint4*>(digest.halves)[row * (width / 8) + i] = digest.to_halves(
          reinterpret_cast<const float*>(set.rows) + row * width, 8 * i, factor, norm);
    });
    norm = group.sum(norm);
    if (group.rank() == 0)
      digest.biases[row] = row < set.count ? (1 - kHalfError) * norm : HUGE_VALF;
  }
};

}  // namespace

Buffer<std::byte> make_screen_digest(const SetView& set, const Format& format,
                                     const Stream& stream) {
  Buffer<std::byte> digest;
  if (!can_screen(format)) return digest;
  visit_kind(format.kind, [&]<class RowKind>(RowKind) {
    if constexpr (std::is_same_v<RowKind, Floats>) {
      const std::uint32_t width = format.stride / sizeof(float);
      digest = Buffer<std::byte>(FloatDigest::bytes(set, width), stream);
      const SetView whole{set.rows, digest.data(), set.count};
      launch_cuda(width, FindCentre{whole, width}, stream);
      launch_cuda(divide_up(set.count, kRunRows), FindSpread{whole, width}, stream);
      launch_cuda(set.padded_count(), RoundRows{whole, width}, stream);
    } else {
      digest = Buffer<std::byte>(set.padded_count() * sizeof(std::int32_t), stream);
      auto* biases = reinterpret_cast<std::int32_t*>(digest.data());
      launch_cuda(set.padded_count(), IntegerBiases<RowKind>{set, format.stride, biases}, stream);
    }
  });
  return digest;
}

}  // namespace tiepoint::matching
