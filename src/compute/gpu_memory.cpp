#include "compute/gpu_memory.h"

#include "compute/cuda_pool.h"
#include "compute/for_each.h"

namespace tiepoint {

std::size_t gpu_memory_left([[maybe_unused]] Device device) {
  if constexpr (kHasCuda) {
    if (device.is_cuda()) return cuda_pool::bytes_left(device);
  }
  return 0;
}

GpuMemoryLimit::GpuMemoryLimit(Device device, std::size_t bytes)
    : device_(device), bytes_(device.is_cuda() ? bytes : 0) {
  if constexpr (kHasCuda) {
    if (bytes_ > 0) cuda_pool::add_limit(device_, bytes_);
  }
}

GpuMemoryLimit::~GpuMemoryLimit() {
  if constexpr (kHasCuda) {
    if (bytes_ > 0) cuda_pool::remove_limit(device_, bytes_);
  }
}

}  // namespace tiepoint
