// Fitting features and matching into the memory that there is.
#pragma once

#include <cstddef>
#include <functional>

#include "pipeline/monitor.h"
#include "tiepoint/device.h"

namespace tiepoint {

/// `max_memory`, or if that is 0 the bytes that the machine, or the container, has free.
std::size_t memory_at_hand(std::size_t max_memory);

/// Of this process.
std::size_t resident_bytes();

/// Hands back to the system what has been freed, which the C library would keep for the threads
/// that used it.
void release_idle_memory();

/// Budgets and batches never change a result. The devices change it by rounding.
struct MemoryPlan {
  Device features;
  Device pairs;
  std::size_t gpu_descriptors = 0;   ///< Bytes. The least recently used move to the host,
  std::size_t host_descriptors = 0;  ///< and from there to the disk.
  std::size_t batch = 0;             ///< Pairs that are matched and verified at once.
};

/// The fastest plan that should fit.
MemoryPlan plan_memory(Device device, std::size_t max_memory);

/// Runs `work` under that plan. Whenever the GPU runs out of memory, it says so and starts again
/// under a leaner one, of which the last needs no GPU.
void run_within_memory(Device device, std::size_t max_memory, Monitor& monitor,
                       const std::function<void(const MemoryPlan&)>& work);

}  // namespace tiepoint
