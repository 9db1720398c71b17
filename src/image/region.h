// Copying a rectangle of an image to a group's shared memory.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif

#include "tiepoint/image.h"
#include "tiepoint/scalar.h"

namespace tiepoint {

inline constexpr int kChunkPixels = 16;

/// The column at or before `x` where a Region may start.
TIEPOINT_INLINE constexpr int chunk_start(int x) { return x & -kChunkPixels; }

struct Region {
  int left, top, width, height;
};

/// Fills rows that are aligned to chunks, to at least the region's width. Beyond its edges the
/// image repeats them. The group must sync before it reads the result.
template <int Stride, class Group>
TIEPOINT_INLINE void copy_region(const Group& group, const GreyView& image, const Region& region,
                                 std::uint8_t (*rows)[Stride]) {
  static_assert(Stride % kChunkPixels == 0);
  const auto source_row = [&](int row) {
    return image.row(min(max(region.top + row, 0), image.height - 1));
  };
#ifdef __CUDA_ARCH__
  constexpr int kChunks = Stride / kChunkPixels;
  group.for_each(region.height * kChunks, [&](int chunk) {
    const int column = chunk % kChunks * kChunkPixels;
    if (column >= region.width) return;
    const std::uint8_t* from = source_row(chunk / kChunks);
    std::uint8_t* to = rows[chunk / kChunks] + column;
    const int x = region.left + column;
    if (x >= 0 && x + kChunkPixels <= image.width &&
        reinterpret_cast<std::uintptr_t>(from + x) % kChunkPixels == 0) {
      __pipeline_memcpy_async(to, from + x, kChunkPixels);
      return;
    }
    std::uint32_t words[kChunkPixels / 4] = {};
    for (int i = 0; i < kChunkPixels; ++i) {
      words[i / 4] |= std::uint32_t{from[min(max(x + i, 0), image.width - 1)]} << i % 4 * 8;
    }
    *reinterpret_cast<uint4*>(to) = {words[0], words[1], words[2], words[3]};
  });
  __pipeline_commit();
  __pipeline_wait_prior(0);
#else
  if (region.left >= 0 && region.left + Stride <= image.width) {
    // The next region is likely to the right, and has too many rows for a CPU to foresee that.
    const int ahead = min(region.left + Stride + 64, image.width - 1);
    group.for_each(region.height, [&](int row) {
      std::memcpy(rows[row], source_row(row) + region.left, Stride);
      __builtin_prefetch(source_row(row) + ahead);
    });
    return;
  }
  const int begin = min(max(-region.left, 0), Stride);
  const int end = min(max(image.width - region.left, begin), Stride);
  group.for_each(region.height, [&](int row) {
    const std::uint8_t* from = source_row(row);
    std::memset(rows[row], from[0], begin);
    if (begin < end) std::memcpy(rows[row] + begin, from + region.left + begin, end - begin);
    std::memset(rows[row] + end, from[image.width - 1], Stride - end);
  });
#endif
}

}  // namespace tiepoint
