#include "compute/recording.h"

#include <utility>

#include "compute/cuda_backend.h"
#include "compute/for_each.h"

namespace tiepoint {

Recording::Recording(std::function<void()> launches, [[maybe_unused]] const Stream& stream)
    : replay_(std::move(launches)) {
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) replay_ = cuda_backend::capture(replay_, stream);
  }
}

}  // namespace tiepoint
