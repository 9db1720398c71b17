// Where work runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tiepoint/portability.h"

namespace tiepoint {

/// The CPU's threads, or one CUDA GPU.
struct Device {
  enum class Kind : std::uint8_t { kCpu, kCuda };
  Kind kind = Kind::kCpu;
  int index = 0;  ///< Among the GPUs that CUDA shows this process.

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::kCuda, index}; }
  [[nodiscard]] constexpr bool is_cuda() const { return kind == Kind::kCuda; }
  friend constexpr bool operator==(Device, Device) = default;
};

/// "cpu" or "cuda:0".
TIEPOINT_API std::string to_string(Device device);

struct DeviceChoice {
  Device device;
  std::string reason;  ///< For people: the GPU's name, or why none is used.
};

/// `request` is "auto", "cpu", "cuda" or "cuda:N". "auto" falls back to the CPU, whereas "cuda"
/// throws a DeviceError that says why there is no usable GPU.
TIEPOINT_API DeviceChoice choose_device(std::string_view request = "auto");

}  // namespace tiepoint
