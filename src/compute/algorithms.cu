#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "compute/cuda_backend.h"
#include "compute/sum_kernel.h"
#include "tiepoint/buffer.h"
#include "tiepoint/detail/cuda_launch.cuh"

TIEPOINT_KERNEL(tiepoint::SumChunks);

namespace tiepoint::cuda_backend {
namespace {

/// CUB is called twice: to learn how much scratch it needs, and to work.
template <class Call>
void call_cub(const char* action, const Stream& stream, Call call) {
  const CudaScope scope(stream);
  std::size_t bytes = 0;
  check_cuda(call(nullptr, bytes, scope), action);
  Buffer<std::byte> scratch(bytes, stream);
  check_cuda(call(scratch.data(), bytes, scope), action);
}

}  // namespace

void exclusive_scan(std::span<std::uint32_t> values, const Stream& stream) {
  call_cub("scan", stream, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, values.data(), values.data(),
                                         static_cast<std::uint32_t>(values.size()), queue);
  });
}

template <class Key>
void sort_by_key(std::span<Key> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream) {
  Buffer<Key> spare_keys(keys.size(), stream);
  Buffer<std::uint32_t> spare_values(keys.size(), stream);
  cub::DoubleBuffer<Key> both_keys(keys.data(), spare_keys.data());
  cub::DoubleBuffer<std::uint32_t> both_values(values.data(), spare_values.data());
  call_cub("sort", stream, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values,
                                           static_cast<std::uint32_t>(keys.size()), 0, key_bits,
                                           queue);
  });
  if (both_keys.Current() != keys.data()) copy(spare_keys, keys.data(), stream);
  if (both_values.Current() != values.data()) copy(spare_values, values.data(), stream);
}

template void sort_by_key(std::span<std::uint32_t>, std::span<std::uint32_t>, int, const Stream&);
template void sort_by_key(std::span<std::uint64_t>, std::span<std::uint32_t>, int, const Stream&);

}  // namespace tiepoint::cuda_backend
