#include "pipeline/local_workers.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <utility>

#include "compute/gpu.h"
#include "core/random.h"
#include "io/bytes.h"
#include "pipeline/build_id.h"
#include "tiepoint/detail/cpu_launch.h"

namespace tiepoint {
namespace {

/// GPUs of two kinds, or two instruction sets, may round differently.
std::uint64_t machine_key(const MemoryPlan& plan) {
  std::string machine = build_id();
  append_bytes(machine, use_avx2());
  for (const Device device : {plan.features, plan.pairs}) {
    machine += device.is_cuda() ? gpu_properties(device).name : "cpu";
  }
  return std::hash<std::string>()(machine);
}

template <class T>
Buffer<T> downloaded(const Buffer<T>& buffer, const Stream& stream) {
  Buffer<T> on_host(buffer.size(), Stream());
  copy(buffer, on_host.data(), stream);
  return on_host;
}

}  // namespace

struct LocalWorkers::Arrival {
  DecodedPhoto decoded;
  std::shared_ptr<const Features> features;
  bool is_reused = false;
};

LocalWorkers::LocalWorkers(PhotoSet& photos, const WorkOptions& options, const MemoryPlan& plan,
                           const std::filesystem::path& spill_folder, SavedWork& saved,
                           Findings& findings, Monitor& monitor, std::vector<std::uint64_t> keys)
    : photos_(photos),
      saved_(saved),
      findings_(findings),
      monitor_(monitor),
      feature_stage_(photos, options.features, plan.features, monitor),
      pair_stage_(
          photos.capture,
          {.may_approximate = options.may_approximate,
           .metric = options.features.kind == FeatureKind::kLatch ? Metric::kHamming : Metric::kL2,
           .most_features = static_cast<std::size_t>(options.features.max_features),
           .spill_folder = spill_folder},
          plan, monitor),
      download_stream_(plan.features),
      machine_key_(machine_key(plan)),
      keys_(std::move(keys)) {
  keys_.resize(photos.capture.images.size());
}

/// A photo's saved features, or else its pixels.
LocalWorkers::Arrival LocalWorkers::fetch(std::uint32_t image) {
  const Monitor::Timer timer(monitor_, Stage::kDecoding);
  std::uint64_t key = keys_[image];
  if (key == 0 && saved_.is_on()) {
    if (const auto fingerprint = feature_stage_.fingerprint(image)) {
      key = Random(machine_key_, *fingerprint).bits();
    }
  }
  if (auto features = key == 0 ? std::nullopt : saved_.recall_features(image, key)) {
    monitor_.add_recalled(Stage::kFeatures, 1);
    return {{image, {}, {}}, std::make_shared<Features>(std::move(*features)), true};
  }
  return {feature_stage_.decode(image), nullptr};
}

void LocalWorkers::keep_features(Arrival& arrival) {
  const std::uint32_t image = arrival.decoded.image;
  if (const Features& found = *arrival.features; found.keypoints.stream().is_cuda()) {
    Features on_host{downloaded(found.keypoints, download_stream_),
                     downloaded(found.descriptors, download_stream_)};
    download_stream_.synchronize();
    arrival.features = std::make_shared<Features>(std::move(on_host));
  }
  feature_stage_.note_colors(std::exchange(arrival.decoded, {image, {}, {}}),
                             arrival.features->keypoints);
  findings_.add_features(image, *arrival.features, arrival.is_reused);
  if (!arrival.is_reused && photos_.faults[image].empty()) {
    saved_.save_features(image, arrival.features);
  }
}

Stations<PairBatch, void> LocalWorkers::verifying_and_keeping() {
  return pair_stage_.verification() & station<PairBatch, void>([this](PairBatch batch) {
           findings_.add_pairs(std::move(batch.pairs));
         });
}

void LocalWorkers::describe_and_try(const PairList& pairs) {
  const std::size_t count = photos_.capture.images.size();
  const auto fetching = [&](std::size_t image) { return fetch(image); };
  const auto describing = [&](Arrival arrival) {
    if (arrival.is_reused) return arrival;
    arrival.features = std::make_shared<Features>(feature_stage_.describe(arrival.decoded));
    const Monitor::Timer timer(monitor_, Stage::kFeatures);
    feature_stage_.stream().synchronize();
    return arrival;
  };
  const auto keeping = [&](Arrival arrival) {
    keep_features(arrival);
    return arrival;
  };
  // Matches the pairs whose images are both there, once they are worth a batch.
  PairBatch waiting;
  std::span rest(pairs);
  const auto matching = [&](const Arrival& arrival) {
    const std::uint32_t image = arrival.decoded.image;
    pair_stage_.add_descriptors(image, arrival.features->descriptors);
    const std::span own(rest.begin(), std::ranges::upper_bound(
                                          rest, image, {}, [](const auto& ids) { return ids[1]; }));
    rest = rest.subspan(own.size());
    std::ranges::move(findings_.needing_work(own), std::back_inserter(waiting.pairs));
    if (image + 1 < count && waiting.pairs.size() < pair_stage_.batch_size() / 2)
      return PairBatch();
    pair_stage_.match(waiting);
    return std::exchange(waiting, {});
  };
  run_line(count_to(count) & wide_station<std::size_t, Arrival>(fetching) &
           station<Arrival, Arrival>(describing) & wide_station<Arrival, Arrival>(keeping) &
           station<Arrival, PairBatch>(matching) & verifying_and_keeping());
}

void LocalWorkers::try_pairs(PairList pairs) {
  pair_stage_.put_in_order(pairs);
  const std::size_t size = pair_stage_.batch_size();
  const auto filling = [&](std::size_t batch) {
    const auto rest = std::span(pairs).subspan(batch * size);
    return PairBatch{findings_.needing_work(rest.first(min(size, rest.size()))), {}};
  };
  run_line(count_to(divide_up(pairs.size(), size)) & station<std::size_t, PairBatch>(filling) &
           pair_stage_.matching() & verifying_and_keeping());
}

}  // namespace tiepoint
