#include "tiepoint/device.h"

#include <charconv>

#include "compute/cuda_backend.h"
#include "compute/for_each.h"
#include "compute/gpu.h"
#include "core/fail.h"

namespace tiepoint {
namespace {

Device parse_gpu(std::string_view request) {
  if (request == "auto" || request == "cuda") return Device::cuda();
  constexpr std::string_view kPrefix = "cuda:";
  if (request.starts_with(kPrefix)) {
    int index = 0;
    const char* end = request.data() + request.size();
    const auto [stop, error] = std::from_chars(request.data() + kPrefix.size(), end, index);
    if (error == std::errc() && stop == end && index >= 0) return Device::cuda(index);
  }
  fail("device is '{}': expected auto, cpu, cuda or cuda:N", request);
}

}  // namespace

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu";
}

const GpuProperties& gpu_properties([[maybe_unused]] Device device) {
  if constexpr (kHasCuda) {
    return cuda_backend::properties(device);
  } else {
    throw DeviceError("this build has no CUDA code: build again with nvcc on the PATH");
  }
}

DeviceChoice choose_device(std::string_view request) {
  if (request == "cpu") return {Device::cpu(), "as asked"};
  const Device gpu = parse_gpu(request);
  try {
    return {gpu, gpu_properties(gpu).name};
  } catch (const DeviceError& error) {
    if (request == "auto") return {Device::cpu(), error.what()};
    fail<DeviceError>("cannot use device '{}': {}", request, error.what());
  }
}

}  // namespace tiepoint
