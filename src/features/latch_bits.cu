// A block describes eight windows. A warp samples each; then neighbouring threads take the same
// triplet in all eight, so that no table can cause a conflict between banks of shared memory.
#include "compute/cuda_chain.cuh"
#include "features/latch_bits.h"

namespace tiepoint {
namespace {

using Window = LatchWindow;
constexpr int kWindows = 8;
constexpr int kThreads = kWindows * kWarpSize;

struct Warp {
  static constexpr int kGroupSize = kWarpSize;
};

/// Samples replace the pixels that they come from.
struct alignas(16) Slot {
  union {
    std::uint8_t pixels[Window::kMostRegionHeight][Window::kMostRegionWidth];
    std::uint32_t words[Window::kBytes / 4];
    uint4 blocks[Window::kBytes / Window::kBlockBytes];
  };
  uint4 next_bank;
};
static_assert(sizeof(Slot) % 128 == 16);

__device__ const TripletOffsets triplet_offsets = kTripletOffsets;

/// A thread makes one row of a block, and the warp 4 x 2 blocks at a time.
__device__ void sample(const Window& window, Slot& slot) {
  SharedOf<Warp> nothing;
  const CudaGroup<Warp> warp(nothing);
  copy_region(warp, window.level, window.region, slot.pixels);
  warp.sync();

  // A point is one word: x and then y, each with 8 bits of fraction.
  const int line = warp.rank() % Window::kBlockSide;
  std::uint32_t offsets[Window::kBlockSide];
#pragma unroll
  for (int i = 0; i < Window::kBlockSide; ++i) {
    const Window::Point offset = window.offset(i, line);
    offsets[i] = (offset.x + offset.y * 0x10000) * (0x100 >> Window::kCoarseBits);
  }
  constexpr int kSteps = square(Window::kBlocks) / 8;
  const auto column = [&](int step) { return step % 4 * 4 + warp.rank() / 4 % 4; };
  const auto row = [&](int step) { return step / 4 * 2 + warp.rank() / 16; };
  std::uint32_t words[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const Window::Point fine = window.fine_block(column(step), row(step));
    const std::uint32_t block = __byte_perm(fine.x, fine.y, 0x6521);
    const auto pixel = [&](int i) -> std::uint32_t {
      constexpr std::uint32_t kStrides = Window::kMostRegionWidth << 24U | 1U << 8U;
      return (&slot.pixels[0][0])[__dp4a(block + offsets[i], kStrides, 0U)];
    };
    const std::uint32_t word =
        (pixel(0) + pixel(1) * 0x100U) + (pixel(2) + pixel(3) * 0x100U) * 0x10000U;
    words[step] = word >> 1U & 0x7f7f7f7fU;
  }
  warp.sync();
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    slot.words[(row(step) * Window::kPitch + column(step)) * Window::kBlockSide + line] =
        words[step];
  }
}

__device__ std::uint32_t add_squared_distance(uint4 a, uint4 b, std::uint32_t sum) {
  const auto add = [&](std::uint32_t four, std::uint32_t others) {
    const std::uint32_t differences = __vabsdiffu4(four, others);
    sum = __dp4a(differences, differences, sum);
  };
  add(a.x, b.x);
  add(a.y, b.y);
  add(a.z, b.z);
  add(a.w, b.w);
  return sum;
}

__device__ std::uint8_t compare(const Slot& slot, const ByteTriplets& triplets) {
  const auto block = [&](int start, int i) {
    return reinterpret_cast<const uint4*>(&slot.pixels[0][0] +
                                          start)[i / 2 * Window::kPitch + i % 2];
  };
  uint4 anchor[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) anchor[i] = block(triplets.anchor, i);
  const auto squared_distance = [&](int start) {
    std::uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) sum = add_squared_distance(anchor[i], block(start, i), sum);
    return sum;
  };
  unsigned bits = 0;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
    const ByteTriplets::Pair pair = triplets.pairs[bit];
    bits |= (squared_distance(pair.first) < squared_distance(pair.second) ? 1U : 0U) << bit;
  }
  return static_cast<std::uint8_t>(bits);
}

__global__ void __launch_bounds__(kThreads, 4) describe(LatchRows job) {
  __shared__ Slot slots[kWindows];
  follow_closely();
  const std::size_t count = job.count != nullptr ? *job.count : job.windows.size();
  const std::size_t first = std::size_t{blockIdx.x} * kWindows;
  if (first >= count) return;
  const unsigned warp = threadIdx.x / kWarpSize;
  if (first + warp < count) sample(Window(job.windows[first + warp]), slots[warp]);
  __syncthreads();

  const unsigned own = threadIdx.x % kWindows;
  if (first + own >= count) return;
  for (int byte = threadIdx.x / kWindows; byte < job.bytes; byte += kThreads / kWindows) {
    job.rows[(first + own) * job.bytes + byte] = compare(slots[own], triplet_offsets.of[byte]);
  }
}

}  // namespace

void compare_patches_cuda(const LatchRows& job, const Stream& stream) {
  launch_closely<describe>(static_cast<unsigned>(divide_up(job.windows.size(), kWindows)), kThreads,
                           0, stream, job);
}

}  // namespace tiepoint
