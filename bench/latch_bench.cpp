// LATCH on a 1920 x 1080 part of a photo, with the pixels already on the device.
//
// Each time is that of a whole call, with its pyramid and its synchronisation.
// bench/latch_peers.py compares the CPU with OpenCV.
#include "feature_timing.h"
#include "tiepoint/latch.h"

namespace tiepoint {
namespace {

Frames full_hd(const char* device, int count) {
  Frames frames(device, false, count);
  for (GreyView& view : frames.views) view = {&view(576, 484), 1920, 1080, view.stride};
  return frames;
}

bool add_extraction(const char* name, int count, double target_ms) {
  return on_each_device(name, [=](auto& state, const char* device) {
    const Frames frames = full_hd(device, count);
    frames.time(state, target_ms,
                [&] { return latch_batch(frames.views, {}, {}, frames.stream)[0].size(); });
  });
}

/// The frame's 8192 corners, each at so many angles.
bool add_description(const char* name, int angles, double target_ms) {
  return on_each_device(name, [=](auto& state, const char* device) {
    const Frames frames = full_hd(device, 1);
    const auto corners = to_host(latch(frames.views[0], {}, frames.stream).keypoints);
    std::vector<Keypoint> turned;
    for (int i = 0; i < angles; ++i) {
      for (const Keypoint& k : corners) turned.push_back({k.x, k.y, k.scale, k.angle + 0.1F * i});
    }
    const auto keypoints = to_device(turned, frames.stream);
    frames.time(state, target_ms, [&] {
      return describe_latch(frames.views[0], keypoints, 512, frames.stream).size() / 64;
    });
    state.SetItemsProcessed(state.iterations() * std::ssize(turned));
  });
}

// The last target is 100 million a second.
[[maybe_unused]] const bool added = add_extraction("detect_and_describe/alone", 1, 0.35) &&
                                    add_extraction("detect_and_describe/batch", kBatch, 0) &&
                                    add_description("describe_8192", 1, 0.09) &&
                                    add_description("describe_131072", 16, 1.31);

}  // namespace
}  // namespace tiepoint
