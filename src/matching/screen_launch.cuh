// Launching the screen and what follows it.
#pragma once

#include <algorithm>

#include "compute/cuda_chain.cuh"
#include "matching/screen_kernel.cuh"
#include "matching/settle_kernel.cuh"

namespace tiepoint::matching {

template <class S, Generation Newest = Generation::kHopper>
void launch_screen(const Search& search, const Stream& stream) {
  const GpuProperties& gpu = gpu_properties(stream.device());
  const std::uint32_t resident = gpu.multiprocessors * S::kResidentBlocks;
  // A slice of fewer than four strips is not worth loading the queries for.
  const std::uint32_t most_slices = std::clamp(search.most_targets / (4 * kStripRows), 1U, 128U);
  // Going backward, half of a list's tiles or more are idle.
  const std::uint32_t busy_tiles =
      search.pass == Search::Pass::kConfirm ? divide_up(search.tiles, 2) : search.tiles;
  Slicing slicing{std::clamp(resident / busy_tiles, 1U, most_slices), 0};
  slicing.blocks = search.tiles * slicing.most;
  if (search.jobs == nullptr) {
    slicing = {most_slices, std::clamp(resident, search.tiles, search.tiles * most_slices)};
  }

  const CudaScope scope(stream);
  constexpr auto kKernel = screen_tiles<S, Newest>;
  const int shared_bytes = S::stages(gpu.compute_capability >= 80) * sizeof(StripStage<S>);
  if (shared_bytes > 32 * 1024) {  // With the rankings, beyond what a kernel has unasked.

    check_cuda(
        cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "reserve shared memory");
  }
  Buffer<typename S::Leads> leads(std::size_t{slicing.blocks} * kTileSlots * S::kLeadsInSlice,
                                  stream);
  // It fills the GPU, so a kernel placed early would crowd onto the few processors that have room.
  kKernel<<<slicing.blocks, S::kThreads, shared_bytes, scope>>>(search, leads.data(), slicing);
  check_cuda(cudaGetLastError(), "launch the matcher");
  for_each_closely(search.slots(), Settle<S>{search, leads.data(), slicing}, stream);
}

}  // namespace tiepoint::matching
