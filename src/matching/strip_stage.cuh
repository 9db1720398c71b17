// A strip of targets in shared memory, laid out as tensor cores read it.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "matching/screen_digest.cuh"

namespace tiepoint::matching {

/// Loads four matrices of 8 rows by 16 bytes. Lane l names row l % 8 of matrix l / 8, and gets word
/// l % 4 of row l / 4 of each.
__device__ __forceinline__ void load_matrices(const void* row, std::uint32_t (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
}

__device__ __forceinline__ uint4 low_nibbles(uint4 x) {
  return {Nibbles::low(x.x), Nibbles::low(x.y), Nibbles::low(x.z), Nibbles::low(x.w)};
}
__device__ __forceinline__ uint4 high_nibbles(uint4 x) {
  return {Nibbles::high(x.x), Nibbles::high(x.y), Nibbles::high(x.z), Nibbles::high(x.w)};
}

/// Rows are cut into panels of up to 128 bytes, whose chunks of 16 are swizzled so that no banks
/// conflict. Line 8 j + n holds row 16 (n / 2) + 2 j + n % 2, which gives each thread a whole run.
template <class S>
struct alignas(1024) StripStage {
  using Score = typename S::Score;
  static constexpr int kPanelBytes = S::kOperandBytes < 128 ? S::kOperandBytes : 128;
  static constexpr int kPanels = S::kOperandBytes / kPanelBytes;
  static constexpr int kLineChunks = kPanelBytes / 16;
  static constexpr int kFetchedChunks = kLineChunks / (S::kIsPacked ? 2 : 1);  ///< Of a line.
  static constexpr int kLinesAtOnce = S::kThreads / kFetchedChunks;

  uint4 chunks[kPanels][kStripRows * kLineChunks];
  struct alignas(16) Four {
    Score values[4];
  } biases[4][4];  ///< [place in the run / 4][run]

  /// The place of a chunk in its panel.
  __device__ static int place(int line, int chunk) {
    const int plain = line * kLineChunks + chunk;
    return plain ^ (plain / 8 % kLineChunks);
  }

  /// What one thread copies of each strip.
  struct Copier {
    __device__ Copier(const std::uint8_t* rows, const Score* all_biases, std::uint32_t strip) {
      const int line = threadIdx.x / kFetchedChunks;
      const int chunk = threadIdx.x % kFetchedChunks;
      const std::size_t first = std::size_t{strip} * kStripRows;
      const int row = kRunRows * (line % 8 / 2) + line / 8 * 2 + line % 2;
      from = rows + (first + row) * S::kRowBytes + 16 * chunk;
      from_biases = all_biases + first + kRunRows * (threadIdx.x % 4) + threadIdx.x / 4 * 4;
      to = place(line, chunk);
    }

    /// Starts to copy the next strip.
    __device__ __forceinline__ void fetch(StripStage& stage) {
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) {
#pragma unroll
        for (int line = 0; line < kStripRows; line += kLinesAtOnce) {
          __pipeline_memcpy_async(&stage.chunks[panel][to + line * kLineChunks],
                                  from + line / 4 * S::kRowBytes + panel * kPanelBytes, 16);
        }
      }
      if (threadIdx.x < 16) __pipeline_memcpy_async(stage.biases[0] + threadIdx.x, from_biases, 16);
      from += kStripRows * S::kRowBytes;
      from_biases += kStripRows;
    }

    /// Spreads the nibbles that this thread fetched to a byte each.
    __device__ __forceinline__ void unpack(StripStage& stage) const {
#pragma unroll
      for (int line = 0; line < kStripRows; line += kLinesAtOnce) {
        const uint4 packed = stage.chunks[0][to + line * kLineChunks];
        stage.chunks[0][to + line * kLineChunks] = low_nibbles(packed);
        stage.chunks[0][(to ^ kFetchedChunks) + line * kLineChunks] = high_nibbles(packed);
      }
    }

    const std::uint8_t* from;
    const Score* from_biases;
    int to;
  };

  /// This thread's words of a block of 8 lines, for a step of 32 bytes and the next, if any.
  __device__ __forceinline__ void load(int block, int step, std::uint32_t (&words)[4]) const {
    const int chunk = (2 * step + threadIdx.x % 32 / 8) % kLineChunks;
    load_matrices(
        &chunks[2 * step / kLineChunks][8 * block * kLineChunks + place(threadIdx.x % 8, chunk)],
        words);
  }

  /// Describes a step of all lines to a warp group's product: the address, the bytes from one block
  /// of lines to the next, and the swizzle.
  [[nodiscard]] __device__ __forceinline__ std::uint64_t describe(int step) const {
    constexpr std::uint64_t kSwizzle = kPanelBytes == 128 ? 1 : kPanelBytes == 64 ? 2 : 3;
    const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(this)) % (1U << 18U);
    const int chunk = 2 * step / kLineChunks * kStripRows * kLineChunks + 2 * step % kLineChunks;
    return kSwizzle << 62U | std::uint64_t{8 * kLineChunks} << 32U |
           (address / 16 + chunk + (1U << 16U));
  }
};

}  // namespace tiepoint::matching
