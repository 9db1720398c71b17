#include <cstring>
#include <new>

#include "compute/algorithms.h"
#include "compute/cuda_backend.h"
#include "compute/for_each.h"
#include "tiepoint/buffer.h"

namespace tiepoint::detail {
namespace {
constexpr std::align_val_t kCacheLine{64};
}

void* allocate(std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return nullptr;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return cuda_backend::allocate(bytes, stream);
  }
  return ::operator new(bytes, kCacheLine);
}

void deallocate(void* memory, const Stream& stream) noexcept {
  if (memory == nullptr) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return cuda_backend::deallocate(memory, stream);
  }
  ::operator delete(memory, kCacheLine);
}

void copy_bytes(const void* from, void* to, std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return cuda_backend::copy_bytes(from, to, bytes, stream);
  }
  std::memcpy(to, from, bytes);
}

void fill_bytes(void* memory, std::uint8_t byte, std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return cuda_backend::fill_bytes(memory, byte, bytes, stream);
  }
  std::memset(memory, byte, bytes);
}

}  // namespace tiepoint::detail
