#include "tiepoint/interrupt.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

TEST(InterruptCheck, StopsALoopOnlyWhileItExists) {
  constexpr int kItems = 100'000;
  std::atomic<int> done = 0;
  const auto loop = [&] { with_threads(1, [&] { parallel_for(kItems, [&](auto) { ++done; }); }); };
  {
    const InterruptCheck check([&] {
      if (done > 0) throw std::runtime_error("stop");
    });
    EXPECT_THROW(loop(), std::runtime_error);
    EXPECT_LT(done, kItems / 20);
  }
  done = 0;
  loop();
  EXPECT_EQ(done, kItems);
}

}  // namespace
}  // namespace tiepoint
