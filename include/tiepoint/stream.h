// An ordered queue of work on one device.
#pragma once

#include <memory>

#include "tiepoint/device.h"

namespace tiepoint {

/// A cheap handle: copies name the same queue. On a GPU, calls that take a stream return as soon as
/// their work is queued, unless they say otherwise. On the CPU the work is done when they return.
class TIEPOINT_API Stream {
 public:
  /// The CPU.
  Stream() = default;

  /// A new queue, which does not wait for CUDA's default stream.
  explicit Stream(Device device);

  /// The caller's own cudaStream_t (null is the default stream). It must outlive this handle and
  /// every Buffer made on it.
  static Stream borrow(Device device, void* cuda_stream);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_cuda() const { return device_.is_cuda(); }

  /// The cudaStream_t.
  [[nodiscard]] void* handle() const { return handle_.get(); }

  /// Blocks until all queued work is done. Throws a DeviceError if any of it failed.
  void synchronize() const;

  /// Makes later work here start after what is now queued on `other`, without blocking the host.
  void wait_for(const Stream& other) const;

 private:
  Device device_;
  std::shared_ptr<void> handle_;
};

}  // namespace tiepoint
