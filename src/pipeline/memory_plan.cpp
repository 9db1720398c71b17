#include "pipeline/memory_plan.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

#include "compute/gpu_memory.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kUnknown = std::numeric_limits<std::size_t>::max();

/// In bytes, from one of Linux's files of lines such as "Name: 123 kB".
std::size_t stated_size(const char* path, std::string_view name) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (std::size_t kibibytes = 0; word == name && file >> kibibytes) return kibibytes * 1024;
  }
  return kUnknown;
}

}  // namespace

std::size_t memory_at_hand(std::size_t max_memory) {
  if (max_memory > 0) return max_memory;
  std::size_t container = 0;
  if (!(std::ifstream("/sys/fs/cgroup/memory.max") >> container)) container = kUnknown;
  return std::min(container, stated_size("/proc/meminfo", "MemAvailable:"));
}

std::size_t resident_bytes() { return stated_size("/proc/self/status", "VmRSS:"); }

void release_idle_memory() { malloc_trim(0); }

MemoryPlan plan_memory(Device device, std::size_t max_memory) {
  // The rest of the host's is for photos, keypoints and matches.
  MemoryPlan plan{device, device, 0, memory_at_hand(max_memory) / 4,
                  2 * static_cast<std::size_t>(thread_count())};
  if (!device.is_cuda()) return plan;
  // Room for the pyramid of a large photo, and for batches.
  constexpr std::size_t kWorkingBytes = std::size_t{2} << 30U;
  constexpr std::size_t kBytesPerPair = std::size_t{2} << 20U;
  const std::size_t room = gpu_memory_left(device);
  plan.gpu_descriptors = room - std::clamp(kWorkingBytes, room / 4, room / 4 * 3);
  plan.batch = std::clamp<std::size_t>(room / kBytesPerPair, 8, 512);
  return plan;
}

void run_within_memory(Device device, std::size_t max_memory, Monitor& monitor,
                       const std::function<void(const MemoryPlan&)>& work) {
  constexpr std::array kSteps{"with fewer descriptors there", "with features found on the CPU",
                              "with matching on the CPU too"};
  MemoryPlan plan = plan_memory(device, max_memory);
  for (std::size_t step = 0;; ++step) {
    try {
      work(plan);
      return;
    } catch (const GpuMemoryError&) {
      monitor.say(fmt::format("the GPU is short of memory: going on {}", kSteps.at(step)));
    }
    plan = plan_memory(step < 2 ? device : Device::cpu(), max_memory);
    if (step == 2) continue;
    if (step == 1) plan.features = Device::cpu();
    plan.gpu_descriptors /= 4;
    plan.batch /= 4;
  }
}

}  // namespace tiepoint
