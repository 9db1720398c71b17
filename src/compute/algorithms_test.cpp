#include "compute/algorithms.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

using Algorithms = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(Algorithms);

constexpr std::size_t kSizes[] = {0, 1, 2, 33, 8192, 8193, 100'001};

TEST_P(Algorithms, ScanSumsThoseBefore) {
  for (const std::size_t size : kSizes) {
    Random random(size);
    std::vector<std::uint32_t> values(size);
    for (auto& value : values) value = random.below(1000);
    auto buffer = to_device(values, stream());
    exclusive_scan(buffer, stream());
    std::vector<std::uint32_t> expected(size);
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 0U);
    EXPECT_EQ(to_host(buffer), expected);
  }
}

template <class Key>
void expect_stable_sort(std::size_t size, int key_bits, const Stream& stream) {
  Random random(size, key_bits);
  std::vector<Key> keys(size);
  for (Key& key : keys) key = static_cast<Key>(random.bits() >> (64 - key_bits));
  std::vector<std::uint32_t> order(size);
  std::ranges::iota(order, 0);
  auto sorted_keys = to_device(keys, stream);
  auto sorted_order = to_device(order, stream);
  sort_by_key(sorted_keys.span(), sorted_order, key_bits, stream);

  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return keys[i]; });
  std::ranges::sort(keys);
  EXPECT_EQ(to_host(sorted_keys), keys);
  EXPECT_EQ(to_host(sorted_order), order);
}

TEST_P(Algorithms, SortKeepsTheOrderOfEqualKeys) {
  for (const std::size_t size : kSizes) {
    for (const int bits : {1, 12, 32}) expect_stable_sort<std::uint32_t>(size, bits, stream());
    for (const int bits : {33, 64}) expect_stable_sort<std::uint64_t>(size, bits, stream());
  }
}

TEST_P(Algorithms, SumIsRightAndTheSameAtAnyThreadCount) {
  for (const std::size_t size : kSizes) {
    Random random(size);
    std::vector<double> values(size);
    for (double& value : values) value = random.normal();
    const auto buffer = to_device(values, stream());
    Buffer<double> totals(2, stream());
    for (const int threads : {1, 2}) {
      with_threads(threads, [&] { sum(buffer, totals.data() + threads - 1, stream()); });
    }
    const auto found = to_host(totals);
    EXPECT_NEAR(found[0], std::accumulate(values.begin(), values.end(), 0.0), 1e-9);
    EXPECT_EQ(found[0], found[1]);
  }
}

TEST(ChooseDevice, SaysWhyARequestFails) {
  using ::testing::HasSubstr;
  using ::testing::ThrowsMessage;
  EXPECT_EQ(choose_device("cpu").device, Device::cpu());
  EXPECT_FALSE(choose_device("auto").reason.empty());
  for (const char* request : {"gpu", "cuda:", "cuda:-1", "cuda:0x", ""}) {
    EXPECT_THAT([&] { choose_device(request); }, ThrowsMessage<InputError>(HasSubstr("cuda:N")));
  }
  EXPECT_THAT([] { choose_device("cuda:63"); }, ThrowsMessage<DeviceError>(HasSubstr("cuda:63")));
}

}  // namespace
}  // namespace tiepoint
