#include "pipeline/pair_stage.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

namespace tiepoint {
namespace {

/// Below this many in either image, the exact search takes little longer.
constexpr std::size_t kLeastHashedFeatures = 3000;

PairStageOptions on_device(PairStageOptions options, Device device) {
  if (device.is_cuda() || options.metric != Metric::kL2 ||
      options.most_features < kLeastHashedFeatures) {
    options.may_approximate = false;
  }
  return options;
}

/// About, with what the matcher adds to a descriptor and to a set.
std::size_t bytes_of_set(const PairStageOptions& options) {
  return (options.most_features + 512) * (options.may_approximate ? 376 : 176);
}

StoreOptions store_options(const PairStageOptions& options, const MemoryPlan& plan) {
  const std::size_t least = 4 * bytes_of_set(options);
  return {{.metric = options.metric, .hashed = options.may_approximate},
          max(least, plan.gpu_descriptors),
          max(least, plan.host_descriptors),
          options.spill_folder};
}

}  // namespace

PairStage::PairStage(const Capture& capture, const PairStageOptions& options,
                     const MemoryPlan& plan, Monitor& monitor)
    : capture_(capture),
      options_(on_device(options, plan.pairs)),
      monitor_(monitor),
      match_stream_(plan.pairs),
      verify_stream_(plan.pairs),
      batch_size_(plan.batch),
      store_(plan.pairs, store_options(options_, plan)),
      places_(capture.images.size(), kNoId),
      block_size_(1 + (plan.pairs.is_cuda() ? plan.gpu_descriptors : plan.host_descriptors) / 2 /
                          bytes_of_set(options_)) {}

void PairStage::put_in_order(PairList& pairs) {
  // A block stays while its partners pass by. Each list starts where the last one ended.
  std::ranges::sort(pairs, {}, [&](const ImageIds& pair) {
    return std::tuple(pair[0] / block_size_, pair[1], pair[0]);
  });
  goes_backwards_ = !goes_backwards_;
  if (goes_backwards_ && block_size_ < places_.size()) std::ranges::reverse(pairs);
}

void PairStage::add_descriptors(std::uint32_t image, std::span<const std::uint8_t> descriptors) {
  const std::size_t count = capture_.images[image].keypoints.size();
  if (count == 0) return;
  const Monitor::Timer timer(monitor_, Stage::kMatching);
  const auto rows = to_device(descriptors, match_stream_);
  places_[image] = store_.add({rows.data(), count, rows.size() / count}, match_stream_);
}

void PairStage::match(PairBatch& batch) {
  for (const std::span pairs : std::span(batch.pairs) | std::views::chunk(batch_size_)) {
    const Monitor::Timer timer(monitor_, Stage::kMatching);
    match_at_once(pairs, false);
    if (options_.may_approximate) match_at_once(pairs, true);
    monitor_.add_done(Stage::kMatching, pairs.size());
  }
}

Stations<PairBatch, PairBatch> PairStage::matching() {
  return station<PairBatch, PairBatch>([this](PairBatch batch) {
    match(batch);
    return batch;
  });
}

Stations<PairBatch, PairBatch> PairStage::verification() {
  return station<PairBatch, PairBatch>([this](PairBatch batch) {
    if (!batch.pairs.empty()) verify(batch);
    return batch;
  });
}

/// Those of the pairs that are to be matched in this way.
void PairStage::match_at_once(std::span<ImagePair> pairs, bool approximately) {
  const auto is_hashed = [&](std::uint32_t image) {
    return options_.may_approximate &&
           capture_.images[image].keypoints.size() >= kLeastHashedFeatures;
  };
  std::vector<ImagePair*> open;
  std::vector<DescriptorStore::Pair> stored;
  for (ImagePair& pair : pairs) {
    const auto [first, second] = pair.images;
    if (!pair.matches.empty() || !has_descriptors(first) || !has_descriptors(second)) continue;
    if (std::ranges::all_of(pair.images, is_hashed) != approximately) continue;
    open.push_back(&pair);
    stored.push_back({places_[first], places_[second]});
  }
  // All parts are queued before the first is waited for.
  std::vector<std::pair<std::vector<std::size_t>, Matches>> parts;
  const auto keep = [&](std::span<const std::size_t> which, Matches matches) {
    parts.emplace_back(std::vector(which.begin(), which.end()), std::move(matches));
  };
  MatchOptions matching = options_.matching;
  matching.approximate = approximately;
  store_.match(stored, matching, keep, match_stream_);
  match_stream_.synchronize();  // A copy that waits would hold up those of other stations.
  for (const auto& [which, matches] : parts) {
    const auto offsets = to_host(matches.offsets);
    const auto indices = to_host(matches.indices.span().first(offsets.back()), match_stream_);
    for (std::size_t i = 0; i < which.size(); ++i) {
      const auto found = std::span(indices).subspan(offsets[i], offsets[i + 1] - offsets[i]);
      if (found.size() < options_.verification.min_inliers) continue;
      std::vector<KeypointMatch>& kept = open[which[i]]->matches;
      kept.resize(found.size());
      std::ranges::transform(found, kept.begin(),
                             [](Match each) { return KeypointMatch{each.first, each.second}; });
    }
  }
}

void PairStage::verify(PairBatch& batch) {
  const Monitor::Timer timer(monitor_, Stage::kVerification);
  std::vector<ImagePair*> places;
  std::vector<ImagePair> matched;
  for (ImagePair& pair : batch.pairs) {
    if (options_.keeps_candidates) batch.candidates.push_back(pair.matches);
    if (pair.matches.empty()) continue;
    places.push_back(&pair);
    matched.push_back(std::move(pair));
  }
  verify_pairs(matched, capture_.images, capture_.cameras, verify_stream_, options_.verification);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = std::move(matched[i]);
}

}  // namespace tiepoint
