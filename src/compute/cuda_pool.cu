#include "compute/cuda_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <set>
#include <string>

#include "compute/cuda_backend.h"
#include "compute/gpu_memory.h"
#include "tiepoint/detail/cuda_call.cuh"

namespace tiepoint::cuda_pool {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
/// The pool grows by multiples of this.
constexpr std::size_t kGranule = 32 * kMebibyte;

struct Pool {
  std::once_flag created;
  cudaMemPool_t handle = nullptr;
  std::size_t overhead = 0;  ///< What CUDA holds besides.
  std::mutex mutex;
  std::multiset<std::size_t> limits;
  std::atomic<std::size_t> capacity = kUnlimited;  ///< What the lowest limit leaves for the pool.

  [[nodiscard]] std::size_t get(cudaMemPoolAttr attribute) const {
    std::uint64_t value = 0;
    check_cuda(cudaMemPoolGetAttribute(handle, attribute, &value), "query the memory pool");
    return value;
  }

  void follow_limits() {
    capacity = limits.empty() ? kUnlimited : *limits.begin() - std::min(overhead, *limits.begin());
  }

  /// Whether the pool holds `bytes` at most, if need be after it has handed back all that is idle.
  [[nodiscard]] bool shrink_to(std::size_t bytes) const {
    const auto fits = [&] { return get(cudaMemPoolAttrReservedMemCurrent) <= bytes; };
    const auto trimmed = [&] {
      check_cuda(cudaMemPoolTrimTo(handle, 0), "trim the memory pool");
      return fits();
    };
    if (fits() || trimmed()) return true;
    check_cuda(cudaDeviceSynchronize(), "finish its work");  // What was freed becomes idle.
    return trimmed();
  }
};

/// A pool of our own leaves the default one, which the caller may use, as it is.
void create(Pool& pool, Device device) {
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = device.index;
  check_cuda(cudaMemPoolCreate(&pool.handle, &wanted), "create a memory pool");
  std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
  check_cuda(cudaMemPoolSetAttribute(pool.handle, cudaMemPoolAttrReleaseThreshold, &keep),
             "configure the memory pool");
}

Pool& pool_of(Device device) {
  static std::array<Pool, cuda_backend::kMostGpus> pools;
  const int multiprocessors = cuda_backend::properties(device).multiprocessors;
  Pool& pool = pools[device.index];
  std::call_once(pool.created, [&] {
    create(pool, device);
    // CUDA does not tell a process its share. It is the context and the kernels' code, and a stack
    // for each thread that can run at once.
    pool.overhead = (256 + 6 * static_cast<std::size_t>(multiprocessors)) * kMebibyte;
  });
  return pool;
}

}  // namespace

void* allocate(std::size_t bytes, const Stream& stream) {
  Pool& pool = pool_of(stream.device());
  const CudaScope scope(stream);
  const auto action = [&] { return "allocate " + std::to_string(bytes / kMebibyte) + " MiB"; };
  std::unique_lock lock(pool.mutex, std::defer_lock);
  if (pool.capacity != kUnlimited) {
    lock.lock();
    const std::size_t capacity = pool.capacity;
    if (bytes + kGranule > capacity || !pool.shrink_to(capacity - bytes - kGranule)) {
      throw GpuMemoryError("CUDA could not " + action() + " within the limit on GPU memory");
    }
  }
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool.handle, scope);
  if (status != cudaSuccess) check_cuda(status, action().c_str());
  return memory;
}

void deallocate(void* memory, const Stream& stream) noexcept {
  try {
    cudaFreeAsync(memory, CudaScope(stream));
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
    // CUDA has shut down at the process's exit, and has taken the memory with it.
  }
}

std::size_t bytes_left(Device device) {
  const Pool& pool = pool_of(device);
  const CudaScope scope(Stream::borrow(device, nullptr));
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "query the GPU's memory");
  const std::size_t most =
      std::min<std::size_t>(pool.capacity, free + pool.get(cudaMemPoolAttrReservedMemCurrent));
  return most - std::min(most, pool.get(cudaMemPoolAttrUsedMemCurrent) + kGranule);
}

void add_limit(Device device, std::size_t bytes) {
  Pool& pool = pool_of(device);
  const std::scoped_lock lock(pool.mutex);
  pool.limits.insert(bytes);
  pool.follow_limits();
}

void remove_limit(Device device, std::size_t bytes) noexcept {
  Pool& pool = pool_of(device);
  const std::scoped_lock lock(pool.mutex);
  pool.limits.erase(pool.limits.find(bytes));
  pool.follow_limits();
}

}  // namespace tiepoint::cuda_pool
