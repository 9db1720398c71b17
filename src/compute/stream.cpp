#include "tiepoint/stream.h"

#include "compute/cuda_backend.h"
#include "compute/for_each.h"
#include "compute/gpu.h"

namespace tiepoint {

Stream::Stream(Device device) : Stream(borrow(device, nullptr)) {
  if constexpr (kHasCuda) {
    if (is_cuda()) handle_ = cuda_backend::create_stream(device);
  }
}

Stream Stream::borrow(Device device, void* cuda_stream) {
  if (!kHasCuda && device.is_cuda()) gpu_properties(device);  // Throws the reason.
  Stream stream;
  stream.device_ = device;
  stream.handle_ = std::shared_ptr<void>(std::shared_ptr<void>(), cuda_stream);
  return stream;
}

void Stream::synchronize() const {
  if constexpr (kHasCuda) {
    if (is_cuda()) cuda_backend::synchronize(*this);
  }
}

void Stream::wait_for(const Stream& other) const {
  if constexpr (kHasCuda) {
    if (is_cuda() && other.is_cuda()) {
      cuda_backend::wait_for(*this, other);
      return;
    }
  }
  other.synchronize();
}

}  // namespace tiepoint
