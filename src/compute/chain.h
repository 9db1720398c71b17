// Chains of short kernels. From compute capability 9.0 on, each can be put on the GPU while the one
// before it still runs, which hides most of the gap between them. The order of their work is kept.
#pragma once

#include "tiepoint/portability.h"

namespace tiepoint {

/// Must come first in a kernel that cuda_chain.cuh launches. It waits for the stream's earlier
/// work, and lets the next such kernel be put in place.
TIEPOINT_INLINE void follow_closely() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

}  // namespace tiepoint
