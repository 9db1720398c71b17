#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstring>
#include <memory>
#include <new>

#include "compute/algorithms.h"
#include "compute/cuda_backend.h"
#include "compute/cuda_pool.h"
#include "compute/for_each.h"
#include "tiepoint/buffer.h"

namespace tiepoint::detail {
namespace {
constexpr std::align_val_t kCacheLine{64};

/// Large arrays otherwise spend much of their first pass in page faults, and of later ones in
/// misses of the translation cache.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}
}  // namespace

void* allocate(std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return nullptr;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) return cuda_pool::allocate(bytes, stream);
  }
  void* memory = ::operator new(bytes, kCacheLine);
  prefer_huge_pages(memory, bytes);
  return memory;
}

void deallocate(void* memory, const Stream& stream) noexcept {
  if (memory == nullptr) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      cuda_pool::deallocate(memory, stream);
      return;
    }
  }
  ::operator delete(memory, kCacheLine);
}

void copy_bytes(const void* from, void* to, std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      cuda_backend::copy_bytes(from, to, bytes, stream);
      return;
    }
  }
  std::memcpy(to, from, bytes);
}

void fill_bytes(void* memory, std::uint8_t byte, std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  if constexpr (kHasCuda) {
    if (stream.is_cuda()) {
      cuda_backend::fill_bytes(memory, byte, bytes, stream);
      return;
    }
  }
  std::memset(memory, byte, bytes);
}

}  // namespace tiepoint::detail
