// Calling the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "tiepoint/stream.h"

namespace tiepoint {

/// Throws a DeviceError that names `action` unless the status is success.
TIEPOINT_API void check_cuda(cudaError_t status, const char* action);

/// Makes a stream's GPU the thread's current one while it lives, and converts to the cudaStream_t.
class TIEPOINT_API CudaScope {
 public:
  explicit CudaScope(const Stream& stream);
  CudaScope(const CudaScope&) = delete;
  CudaScope& operator=(const CudaScope&) = delete;
  ~CudaScope();

  operator cudaStream_t() const { return stream_; }  // NOLINT(*-explicit-*)

 private:
  cudaStream_t stream_;
  int device_;
  int previous_device_ = 0;
};

}  // namespace tiepoint
