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

/// Copies whole chunks, to rows that are aligned as those are. Beyond its edges the image repeats
/// them. The group must sync before it reads the result.
template <int Stride, class Group>
TIEPOINT_INLINE void copy_region(const Group& group, const GreyView& image, const Region& region,
                                 std::uint8_t (*rows)[Stride]) {
  static_assert(Stride % kChunkPixels == 0);
  const auto source_row = [&](int row) {
    return image.row(min(max(region.top + row, 0), image.height - 1));
  };
  const auto copy_chunk = [&](int column, int row) {
    const std::uint8_t* from = source_row(row);
    std::uint8_t* to = rows[row] + column;
    const int x = region.left + column;
    if (x >= 0 && x + kChunkPixels <= image.width) {
#ifdef __CUDA_ARCH__
      if (reinterpret_cast<std::uintptr_t>(from + x) % kChunkPixels == 0) {
        __pipeline_memcpy_async(to, from + x, kChunkPixels);
        return;
      }
#else
      std::memcpy(to, from + x, kChunkPixels);
      return;
#endif
    }
    std::uint8_t chunk[kChunkPixels];
    for (int i = 0; i < kChunkPixels; ++i) chunk[i] = from[min(max(x + i, 0), image.width - 1)];
    std::memcpy(__builtin_assume_aligned(to, kChunkPixels), chunk, kChunkPixels);
  };
  if constexpr (Group::kSize > 1) {
    constexpr int kChunks = Stride / kChunkPixels;
    group.for_each(region.height * kChunks, [&](int i) {
      const int column = i % kChunks * kChunkPixels;
      if (column < region.width) copy_chunk(column, i / kChunks);
    });
  } else if (region.left >= 0 && region.left + Stride <= image.width) {
    // The next region is likely to the right, and has too many rows for a CPU to foresee that.
    const int ahead = min(region.left + Stride + 64, image.width - 1);
    for (int row = 0; row < region.height; ++row) {
      std::memcpy(rows[row], source_row(row) + region.left, Stride);
      __builtin_prefetch(source_row(row) + ahead);
    }
  } else {
    for (int row = 0; row < region.height; ++row) {
      for (int column = 0; column < region.width; column += kChunkPixels) copy_chunk(column, row);
    }
  }
#ifdef __CUDA_ARCH__
  __pipeline_commit();
  __pipeline_wait_prior(0);
#endif
}

}  // namespace tiepoint
