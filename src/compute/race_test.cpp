// Shows that a clean run under ThreadSanitizer means something.
#ifdef __SANITIZE_THREAD__

#include <gtest/gtest.h>
#include <sanitizer/common_interface_defs.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "compute/for_each.h"

namespace tiepoint {
namespace {

/// Two packs meet, in a way that orders nothing, and each stores a whole vector.
struct StoreTogether {
  static constexpr int kLanes = 8;
  static constexpr std::size_t kGrain = kLanes;
  std::atomic<int>* arrived;
  float* out;
  std::size_t distance;

  void operator()(Pack<kLanes> pack) const {
    arrived->fetch_add(1, std::memory_order_relaxed);
    while (arrived->load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    Lanes<float, kLanes>(1).store(out + pack.first / kLanes * distance);
  }
};

[[noreturn]] void store_at(std::size_t distance) {
  __sanitizer_set_report_path("stderr");
  std::atomic<int> arrived = 0;
  std::array<float, 16> out{};
  for_each(out.size(), StoreTogether{&arrived, out.data(), distance}, Stream());
  std::exit(0);
}

TEST(ThreadSanitizer, SeesVectorsOfTwoPacksOverlapByOneLane) {
  if (thread_count() < 2) GTEST_SKIP() << "needs two threads";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(store_at(8), testing::ExitedWithCode(0), "^$");
  EXPECT_DEATH(store_at(7), "data race");
}

}  // namespace
}  // namespace tiepoint

#endif
