// What the host may know of a GPU.
#pragma once

#include <string>

#include "tiepoint/device.h"

namespace tiepoint {

struct GpuProperties {
  std::string name;
  int compute_capability = 0;  ///< 75 for 7.5.
  int multiprocessors = 0;
};

/// Cached. Throws a DeviceError that says why, if the GPU cannot be used.
const GpuProperties& gpu_properties(Device device);

}  // namespace tiepoint
