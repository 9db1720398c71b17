#include "features/latch_bits.h"

#include <algorithm>

#include "compute/for_each.h"

namespace tiepoint {
namespace {

using Window = LatchWindow;

void sample(const Window& window, std::uint8_t* samples) {
  alignas(kChunkPixels) std::uint8_t pixels[Window::kMostRegionHeight][Window::kMostRegionWidth];
  copy_region(CpuGroup<Window>(), window.level, window.region, pixels);
  Window::Point offsets[Window::kBlockBytes];
  for (int i = 0; i < Window::kBlockBytes; ++i) {
    offsets[i] = window.offset(i % Window::kBlockSide, i / Window::kBlockSide);
  }
  for (int row = 0; row < Window::kBlocks; ++row) {
    std::uint8_t* next = samples + row * Window::kPitch * Window::kBlockBytes;
    for (int column = 0; column < Window::kBlocks; ++column) {
      const Window::Point block = window.block(column, row);
      for (const auto& [dx, dy] : offsets) {
        *next++ =
            pixels[(block.y + dy) >> Window::kCoarseBits][(block.x + dx) >> Window::kCoarseBits] /
            2;
      }
    }
  }
}

int squared_distance(const std::uint8_t* a, const std::uint8_t* b) {
  int sum = 0;
  for (const int row : {0, Window::kPitch * Window::kBlockBytes}) {
    TIEPOINT_NO_UNROLL
    for (int i = 0; i < 2 * Window::kBlockBytes; ++i) sum += square(a[row + i] - b[row + i]);
  }
  return sum;
}

}  // namespace

void compare_patches_plainly(const LatchWindow& window, int bytes, std::uint8_t* row) {
  std::uint8_t samples[Window::kBytes];
  sample(window, samples);
  std::fill_n(row, bytes, 0);
  for (int i = 0; i < 8 * bytes; ++i) {
    const int anchor = kTripletOffsets.of[i / 8].anchor;
    const auto [first, second] = kTripletOffsets.of[i / 8].pairs[i % 8];
    const bool is_nearer = squared_distance(samples + anchor, samples + first) <
                           squared_distance(samples + anchor, samples + second);
    row[i / 8] |= (is_nearer ? 1 : 0) << i % 8;
  }
}

void compare_patches(const LatchRows& job, const Stream& stream) {
  if (job.windows.empty()) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      compare_patches_cuda(job, stream);
      return;
    }
  }
  auto* compare = compare_patches_plainly;
#ifdef __x86_64__
  if (use_avx2()) compare = compare_patches_avx2;
#endif
  constexpr std::size_t kGrain = 64;
  parallel_for(
      job.count != nullptr ? *job.count : job.windows.size(),
      [&](std::size_t i) { compare(job.windows[i], job.bytes, job.rows + i * job.bytes); }, kGrain);
}

}  // namespace tiepoint
