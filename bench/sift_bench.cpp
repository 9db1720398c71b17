// SIFT on one 3072 x 2048 photo and on its half, with the pixels already on the device.
//
// The sizes and counts are those at which CudaSift was timed on an H100, and `target_ms` is half of
// its time there. bench/sift_peers.py compares the CPU with OpenCV.
#include "feature_timing.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

using Doubling = SiftOptions::Doubling;

bool add(const std::string& name, bool halved, const SiftOptions& options, double target_ms) {
  for (const int count : {1, kBatch}) {
    on_each_device(name + (count == 1 ? "/alone" : "/batch"), [=](auto& state, const char* device) {
      const Frames frames(device, halved, count);
      frames.time(state, count == 1 ? 0 : target_ms,
                  [&] { return sift_batch(frames.views, {}, options, frames.stream)[0].size(); });
    });
  }
  return true;
}

[[maybe_unused]] const bool added = add("full_default", false, {}, 0) &&
                                    add("full", false, {22505, Doubling::kNever}, 0.5) &&
                                    add("full_doubled", false, {28187, Doubling::kAlways}, 1.05) &&
                                    add("half", true, {12059, Doubling::kNever}, 0.275) &&
                                    add("half_doubled", true, {20035, Doubling::kAlways}, 0.48);

}  // namespace
}  // namespace tiepoint
