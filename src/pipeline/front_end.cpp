#include "pipeline/front_end.h"

#include <numeric>
#include <utility>

#include "pipeline/pair_stage.h"

namespace tiepoint {

void find_pairs(PhotoSet& photos, const FeatureStageOptions& options, Device device,
                Monitor& monitor) {
  Capture& capture = photos.capture;
  std::vector<std::uint32_t> images(capture.images.size());
  std::iota(images.begin(), images.end(), 0);
  FeatureStage feature_stage(photos, options, device, monitor);
  std::vector<DescriptorSet> descriptors(images.size());
  PairStage pair_stage(capture, descriptors, {}, device, monitor);
  const auto decoding = feature_stage.decoding(images);
  monitor.set_total(Stage::kMatching, images.size() * (images.size() - 1) / 2);

  const auto keep_features = [&](std::uint32_t image, const Features& features) {
    if (features.size() == 0) return;
    descriptors[image] =
        DescriptorSet({features.descriptors.data(), features.size(),
                       features.descriptors.size() / features.size()},
                      {options.kind == FeatureKind::kLatch ? Metric::kHamming : Metric::kL2},
                      feature_stage.stream());
    // This also waits for the descriptors, so the matching stream need not.
    for (const Keypoint& keypoint : to_host(features.keypoints)) {
      capture.images[image].keypoints.push_back({keypoint.x, keypoint.y});
      capture.images[image].scales.push_back(keypoint.scale);
    }
  };
  // Passes on the pairs that can now be matched, once they are worth a batch.
  PairBatch waiting;
  const auto describe = [&](const DecodedPhoto& decoded) {
    keep_features(decoded.image, feature_stage.describe(decoded));
    for (std::uint32_t earlier = 0; earlier < decoded.image; ++earlier) {
      if (descriptors[earlier].size() == 0 || descriptors[decoded.image].size() == 0) {
        monitor.add_done(Stage::kMatching, 1);
      } else {
        waiting.pairs.emplace_back().images = {earlier, decoded.image};
      }
    }
    const bool is_due =
        decoded.image == images.back() || waiting.pairs.size() >= pair_stage.batch_size() / 2;
    return is_due ? std::exchange(waiting, {}) : PairBatch();
  };
  const auto keep_pairs = [&](PairBatch batch) {
    for (ImagePair& pair : batch.pairs) {
      if (!pair.matches.empty()) capture.pairs.push_back(std::move(pair));
    }
  };
  run_line(decoding & station<DecodedPhoto, PairBatch>(describe) &
           pair_stage.matching_and_verification() & station<PairBatch, void>(keep_pairs));
}

}  // namespace tiepoint
