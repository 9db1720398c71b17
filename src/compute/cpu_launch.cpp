#include "tiepoint/detail/cpu_launch.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

namespace tiepoint {
namespace {

bool detect_avx2() noexcept {
  const char* request = std::getenv("TIEPOINT_SIMD");  // NOLINT(concurrency-mt-unsafe)
  if (request != nullptr && std::string_view(request) == "baseline") {
    hwy::DisableTargets(~(HWY_STATIC_TARGET));
  }
  return (hwy::SupportedTargets() & HWY_AVX2) != 0;
}

// Decided on loading, before Highway first dispatches.
const bool avx2_is_used = detect_avx2();

}  // namespace

bool use_avx2() { return avx2_is_used; }

}  // namespace tiepoint
