#include "pipeline/front_end.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "pipeline/pair_stage.h"

namespace tiepoint {
namespace {

/// A photo's pixels, or else its saved features.
struct Arrival {
  DecodedPhoto decoded;
  std::optional<Features> saved;
};

Arrival fetch(std::uint32_t image, FeatureStage& stage, SavedWork& saved, Monitor& monitor) {
  const Monitor::Timer timer(monitor, Stage::kDecoding);
  if (const auto fingerprint = saved.is_on() ? stage.fingerprint(image) : std::nullopt) {
    if (auto features = saved.recall_features(image, *fingerprint)) {
      return {{image, {}, {}}, std::move(features)};
    }
  }
  return {stage.decode(image), std::nullopt};
}

}  // namespace

void find_pairs(PhotoSet& photos, const FeatureStageOptions& options, SavedWork& saved,
                Device device, Monitor& monitor) {
  Capture& capture = photos.capture;
  const std::size_t count = capture.images.size();
  FeatureStage feature_stage(photos, options, device, monitor);
  std::vector<DescriptorSet> descriptors(count);
  PairStage pair_stage(capture, descriptors, {}, device, monitor);
  monitor.set_total(Stage::kFeatures, count);
  monitor.set_total(Stage::kMatching, count * (count - 1) / 2);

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
  const auto take_features = [&](const Arrival& arrival) {
    const std::uint32_t image = arrival.decoded.image;
    if (arrival.saved) {
      keep_features(image, {to_device(arrival.saved->keypoints, feature_stage.stream()),
                            to_device(arrival.saved->descriptors, feature_stage.stream())});
      monitor.add_recalled(Stage::kFeatures, 1);
      return;
    }
    Features features = feature_stage.describe(arrival.decoded);
    keep_features(image, features);
    if (photos.faults[image].empty()) saved.save_features(image, std::move(features));
  };
  // Passes on the pairs that can now be matched, once they are worth a batch.
  PairBatch waiting;
  std::vector<ImagePair> recalled;
  const auto describe = [&](const Arrival& arrival) {
    take_features(arrival);
    const std::uint32_t image = arrival.decoded.image;
    std::vector<ImagePair> pairs;
    for (std::uint32_t earlier = 0; earlier < image && descriptors[image].size() > 0; ++earlier) {
      if (descriptors[earlier].size() > 0) pairs.emplace_back().images = {earlier, image};
    }
    saved.recall_pairs(pairs, recalled);
    monitor.add_recalled(Stage::kMatching, image - pairs.size());
    std::ranges::move(pairs, std::back_inserter(waiting.pairs));
    const bool is_due = image + 1 == count || waiting.pairs.size() >= pair_stage.batch_size() / 2;
    return is_due ? std::exchange(waiting, {}) : PairBatch();
  };
  const auto keep_pairs = [&](PairBatch batch) {
    saved.save_pairs(batch.pairs);
    for (ImagePair& pair : batch.pairs) {
      if (!pair.matches.empty()) capture.pairs.push_back(std::move(pair));
    }
  };
  const auto fetching = tbb::make_filter<std::size_t, Arrival>(
      tbb::filter_mode::parallel,
      [&](std::size_t image) { return fetch(image, feature_stage, saved, monitor); });
  run_line(count_to(count) & fetching & station<Arrival, PairBatch>(describe) &
           pair_stage.matching_and_verification() & station<PairBatch, void>(keep_pairs));

  std::ranges::move(recalled, std::back_inserter(capture.pairs));
  std::ranges::sort(capture.pairs, comes_before, &ImagePair::images);
}

}  // namespace tiepoint
