// The pool that all GPU memory comes from, and its limits. For this module alone.
#pragma once

#include <cstddef>

#include "tiepoint/stream.h"

namespace tiepoint::cuda_pool {

void* allocate(std::size_t bytes, const Stream& stream);
void deallocate(void* memory, const Stream& stream) noexcept;

// See gpu_memory.h.
std::size_t bytes_left(Device device);
void add_limit(Device device, std::size_t bytes);
void remove_limit(Device device, std::size_t bytes) noexcept;

}  // namespace tiepoint::cuda_pool
