#include "compute/for_each.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "compute/algorithms.h"
#include "compute/recording.h"
#include "compute/test_kernels.h"
#include "core/random.h"
#include "testing/support.h"

namespace tiepoint {
namespace {

using ForEach = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(ForEach);

/// Whole numbers, so that sums are exact in any order.
std::vector<float> small_integers(std::size_t count) {
  Random random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(200)) - 100;
  return values;
}

TEST_P(ForEach, VisitsEachItemOnce) {
  for (const std::size_t count : {0, 1, 127, 128, 129, 100'003}) {
    Buffer<std::uint32_t> values(count + 1, stream());
    fill_bytes(values, 0, stream());
    for_each(count, AddIndex{values.data()}, stream());
    const auto result = to_host(values);
    for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(result[i], i);
    EXPECT_EQ(result[count], 0);
  }
}

TEST_P(ForEach, PacksComputeWhatScalarsDoAndStopAtTheEnd) {
  for (const std::size_t count : {1, 7, 8, 9, 5003}) {
    const auto host = small_integers(count);
    const auto in = to_device(host, stream());
    auto out = to_device(std::vector(count + 1, -1.0F), stream());
    for_each(count, RootOrHalf{in.data(), out.data()}, stream());
    const auto result = to_host(out);
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_EQ(result[i], host[i] > 0 ? std::sqrt(host[i]) : host[i] / 2);
    }
    EXPECT_EQ(result[count], -1);
  }
}

template <class Kernel>
void expect_digests(const Stream& stream) {
  constexpr std::size_t kRows = 37;
  const auto host = small_integers(kRows * Kernel::kLength);
  auto rows = to_device(host, stream);
  Buffer<RowDigest> digests(kRows, stream);
  for_each(kRows, Kernel{rows.data(), digests.data()}, stream);
  const auto found_rows = to_host(rows);
  const auto found_digests = to_host(digests);
  for (std::size_t row = 0; row < kRows; ++row) {
    RowDigest expected{0, Kernel::kLength, 0, 0, 0};
    for (std::uint32_t i = Kernel::kLength; i-- > 0;) {
      const float value = host[row * Kernel::kLength + i];
      expected.sum += value;
      if (value <= 0) continue;
      expected.least = i;
      expected.greatest = std::max(expected.greatest, i);
      ASSERT_EQ(found_rows[row * Kernel::kLength + expected.positives++], value);
    }
    ASSERT_EQ(found_digests[row], expected);
  }
}

TEST_P(ForEach, GroupsOfAnySizeCooperate) {
  expect_digests<DigestRows<8>>(stream());
  expect_digests<DigestRows<32>>(stream());
  expect_digests<DigestRows<96>>(stream());
}

TEST_P(ForEach, StatusWordKeepsTheLowestFault) {
  std::vector values(50'000, 1.0F);
  values[49'999] = values[20'000] = values[31'000] = -1;
  const auto on_device = to_device(values, stream());
  StatusWord status(stream());
  for_each(20'000, ReportNegative{on_device.data(), status.reporter()}, stream());
  EXPECT_FALSE(status.read());
  for_each(values.size(), ReportNegative{on_device.data(), status.reporter()}, stream());
  const Fault fault = status.read().value_or(Fault{});
  EXPECT_EQ(fault.item, 20'000);
  EXPECT_EQ(fault.code, 7);
  status.clear();
  EXPECT_FALSE(status.read());
}

TEST_P(ForEach, RecordingRunsOnReplayAlone) {
  auto values = to_device(std::vector<std::uint32_t>(4, 0), stream());
  const Recording recording(
      [&] {
        for_each(values.size(), AddIndex{values.data()}, stream());
        exclusive_scan(values, stream());
      },
      stream());
  EXPECT_EQ(to_host(values), (std::vector<std::uint32_t>{0, 0, 0, 0}));
  recording.replay();
  EXPECT_EQ(to_host(values), (std::vector<std::uint32_t>{0, 0, 1, 3}));
  recording.replay();
  EXPECT_EQ(to_host(values), (std::vector<std::uint32_t>{0, 0, 1, 4}));
}

TEST_P(ForEach, StreamSurvivesARecordingThatThrows) {
  EXPECT_THROW(Recording([] { throw std::logic_error("stop"); }, stream()).replay(),
               std::logic_error);
  EXPECT_EQ(to_host(to_device(std::vector{5}, stream())), std::vector{5});
}

TEST_P(ForEach, StreamWaitsForAnother) {
  constexpr std::uint32_t kCount = 1U << 20U;
  constexpr std::uint32_t kLaunches = 20;
  Buffer<std::uint32_t> values(kCount, stream());
  fill_bytes(values, 0, stream());
  for (std::uint32_t i = 0; i < kLaunches; ++i) for_each(kCount, AddIndex{values.data()}, stream());
  const Stream other(stream().device());
  other.wait_for(stream());
  EXPECT_EQ(fetch(values.end() - 1, other), kLaunches * (kCount - 1));
}

}  // namespace
}  // namespace tiepoint
