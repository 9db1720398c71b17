// How much of a GPU's memory may be used.
#pragma once

#include <cstddef>

#include "tiepoint/device.h"
#include "tiepoint/error.h"

namespace tiepoint {

/// Any allocation or launch on a GPU may throw it. The GPU stays usable, so the work can be tried
/// again in less room.
class GpuMemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The bytes that can still be allocated, by what the card has free and by any limit.
std::size_t gpu_memory_left(Device device);

/// While it lives, Tiepoint holds at most `bytes` of the GPU, CUDA's own share included. Of several
/// limits in a process the lowest counts. On the CPU, or with 0 bytes, it does nothing.
class GpuMemoryLimit {
 public:
  GpuMemoryLimit(Device device, std::size_t bytes);
  GpuMemoryLimit(const GpuMemoryLimit&) = delete;
  GpuMemoryLimit& operator=(const GpuMemoryLimit&) = delete;
  ~GpuMemoryLimit();

 private:
  Device device_;
  std::size_t bytes_;
};

}  // namespace tiepoint
