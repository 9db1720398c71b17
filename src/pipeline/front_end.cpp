#include "pipeline/front_end.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "pipeline/gps_pairs.h"
#include "pipeline/pair_stage.h"
#include "tiepoint/detail/integer.h"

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
  GpsPairs chosen(capture.images);
  monitor.set_total(Stage::kMatching, chosen.size());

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
  std::vector<ImagePair> recalled;
  const auto needing_work = [&](std::span<const ImageIds> list) {
    std::vector<ImagePair> pairs;
    for (const ImageIds& images : list) {
      if (descriptors[images[0]].size() == 0 || descriptors[images[1]].size() == 0) continue;
      pairs.emplace_back().images = images;
    }
    saved.recall_pairs(pairs, recalled);
    monitor.add_recalled(Stage::kMatching, list.size() - pairs.size());
    return pairs;
  };
  // Passes on the pairs that can now be matched, once they are worth a batch.
  PairBatch waiting;
  const auto describe = [&](const Arrival& arrival) {
    take_features(arrival);
    const std::uint32_t image = arrival.decoded.image;
    PairList list;
    for (std::uint32_t earlier = 0; earlier < image; ++earlier) {
      if (chosen.has({earlier, image})) list.push_back({earlier, image});
    }
    std::ranges::move(needing_work(list), std::back_inserter(waiting.pairs));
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

  const auto further_pairs = [&] {
    std::ranges::move(std::exchange(recalled, {}), std::back_inserter(capture.pairs));
    return chosen.extend(capture.pairs);
  };
  for (PairList list = further_pairs(); !list.empty(); list = further_pairs()) {
    monitor.set_total(Stage::kMatching, chosen.size());
    const std::size_t size = pair_stage.batch_size();
    const auto fill = [&](std::size_t batch) {
      const auto rest = std::span(list).subspan(batch * size);
      return PairBatch{needing_work(rest.first(min(size, rest.size()))), {}};
    };
    run_line(count_to(divide_up(list.size(), size)) & station<std::size_t, PairBatch>(fill) &
             pair_stage.matching_and_verification() & station<PairBatch, void>(keep_pairs));
  }
  std::ranges::sort(capture.pairs, comes_before, &ImagePair::images);
}

}  // namespace tiepoint
