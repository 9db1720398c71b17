#include "compute/gpu_memory.h"

#include "testing/support.h"
#include "tiepoint/buffer.h"

namespace tiepoint {
namespace {

using GpuMemory = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, GpuMemory, ::testing::Values("cuda"),
                         [](const auto& each) { return each.param; });

using Bytes = Buffer<std::uint8_t>;
constexpr std::size_t kGibibyte = std::size_t{1} << 30U;

TEST_P(GpuMemory, ALimitRefusesWhatIsBeyondItAndEndsWithItsScope) {
  const Device device = stream().device();
  {
    const GpuMemoryLimit limit(device, 2 * kGibibyte);
    const GpuMemoryLimit looser(device, 3 * kGibibyte);
    const std::size_t left = gpu_memory_left(device);
    EXPECT_GT(left, kGibibyte / 2);
    EXPECT_LT(left, 2 * kGibibyte);
    for (int round = 0; round < 3; ++round) {  // What is freed is there again.
      const Bytes most(left / 4 * 3, stream());
      EXPECT_LE(gpu_memory_left(device), left / 4 + 1);
      EXPECT_THROW(Bytes(left / 2, stream()), GpuMemoryError);
    }
  }
  EXPECT_NO_THROW(Bytes(2 * kGibibyte, stream()));
}

TEST_P(GpuMemory, TheGpuStaysUsableAfterItRanOut) {
  EXPECT_THROW(Bytes(1024 * kGibibyte, stream()), GpuMemoryError);
  EXPECT_EQ(to_host(to_device(std::vector{1, 2}, stream())), (std::vector{1, 2}));
}

}  // namespace
}  // namespace tiepoint
