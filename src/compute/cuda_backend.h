// The CUDA half of the compute layer, which the .cu files here define. For this module alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "compute/gpu.h"
#include "tiepoint/stream.h"

namespace tiepoint::cuda_backend {

inline constexpr int kMostGpus = 64;

const GpuProperties& properties(Device device);

std::shared_ptr<void> create_stream(Device device);
void synchronize(const Stream& stream);
void wait_for(const Stream& stream, const Stream& other);

/// Returns the function that replays what `launches` queues.
std::function<void()> capture(const std::function<void()>& launches, const Stream& stream);

void copy_bytes(const void* from, void* to, std::size_t bytes, const Stream& stream);
void fill_bytes(void* memory, std::uint8_t byte, std::size_t bytes, const Stream& stream);

void exclusive_scan(std::span<std::uint32_t> values, const Stream& stream);
template <class Key>
void sort_by_key(std::span<Key> keys, std::span<std::uint32_t> values, int key_bits,
                 const Stream& stream);

}  // namespace tiepoint::cuda_backend
