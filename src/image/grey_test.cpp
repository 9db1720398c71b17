#include "tiepoint/grey.h"

#include <gmock/gmock.h>

#include "core/random.h"
#include "testing/support.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

using ToGrey = DeviceTest;
TIEPOINT_ON_EACH_DEVICE(ToGrey);

TEST_P(ToGrey, ReadsBgrBackwards) {
  constexpr int kWidth = 1500, kHeight = 3;
  std::vector<std::uint8_t> bgr(std::size_t{3} * kWidth * kHeight);
  Random random(1);
  for (std::uint8_t& sample : bgr) sample = random.below(256);
  const Buffer<std::uint8_t> samples = to_device(bgr, stream());
  const std::vector<std::uint8_t> grey = to_host(to_grey(
      {samples.data() + 2, PixelArray::Sample::kUint8, kWidth, kHeight, 3, 3, 3 * kWidth, -1},
      stream()));
  ASSERT_EQ(grey.size(), kWidth * kHeight);
  for (std::size_t i = 0; i < grey.size(); ++i) {
    ASSERT_NEAR(grey[i], 0.299 * bgr[3 * i + 2] + 0.587 * bgr[3 * i + 1] + 0.114 * bgr[3 * i],
                0.51);
  }
}

TEST_P(ToGrey, ClipsFloatsNearTheRangeAndRefusesOthers) {
  const Buffer<float> samples = to_device(std::vector{-0.1F, 0.25F, 1.1F, 128.F}, stream());
  const auto column = [&](int height) {
    return to_host(
        to_grey({samples.data(), PixelArray::Sample::kFloat32, 1, height, 1, 1, 1}, stream()));
  };
  EXPECT_THAT(column(3), ::testing::ElementsAre(0, 64, 255));
  EXPECT_THAT([&] { column(4); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("row 3")));
}

}  // namespace
}  // namespace tiepoint
