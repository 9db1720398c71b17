// Launching the screen and what follows it.
#pragma once

#include <algorithm>

#include "compute/cuda_launch.cuh"
#include "compute/gpu.h"
#include "matching/settle_kernel.cuh"

namespace tiepoint::matching {

/// `ForceTuring` takes the instructions of compute capability 7.5 on any GPU.
template <class S, bool ForceTuring = false>
void launch_screen(const Search& search, const Stream& stream) {
  // Few tiles are sliced until they fill the GPU. Going backward, most of them are idle.
  const std::uint32_t resident =
      gpu_properties(stream.device()).multiprocessors * S::kResidentBlocks;
  const std::uint32_t busy =
      search.pass == Search::Pass::kConfirm ? divide_up(search.tiles, 2) : search.tiles;
  const std::uint32_t most = std::clamp(search.most_targets / (4 * kStripRows), 1U, 128U);
  const std::uint32_t slices = std::clamp(resident / busy, 1U, most);

  Buffer<typename S::Leads> leads(search.slots() * slices * S::kLeadsInSlice, stream);
  const CudaScope scope(stream);
  screen_tiles<S, ForceTuring>
      <<<search.tiles * slices, S::kThreads, 0, scope>>>(search, leads.data(), slices);
  check_cuda(cudaGetLastError(), "launch the matcher");
  detail::launch_cuda(search.slots(), Settle<S>{search, leads.data(), slices}, stream);
}

}  // namespace tiepoint::matching
