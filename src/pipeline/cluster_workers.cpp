#include "pipeline/cluster_workers.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "pipeline/work_bytes.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint {
namespace {

// Enough that a worker's start is a small share, and so few that little is lost with a worker.
constexpr std::size_t kMostImagesInShard = 64;
constexpr std::size_t kMostPairsInShard = 4096;
constexpr std::size_t kLeastShards = 32;

}  // namespace

ClusterWorkers::ClusterWorkers(Cluster& cluster, Shard blank, PhotoSet& photos, SavedWork& saved,
                               Findings& findings, Monitor& monitor)
    : cluster_(cluster),
      blank_(std::move(blank)),
      photos_(photos),
      saved_(saved),
      findings_(findings),
      monitor_(monitor) {}

Shard ClusterWorkers::shard_of(std::span<const std::uint32_t> images) const {
  Shard shard = blank_;
  for (const std::uint32_t image : images) {
    const CaptureCamera& camera = photos_.capture.camera_of(image);
    shard.images.push_back({photos_.capture.images[image].name, camera.guess, camera.focal_is_known,
                            photos_.mirrored.contains(image), saved_.key_of(image)});
  }
  return shard;
}

Shard ClusterWorkers::shard_of(std::span<const ImagePair> pairs) const {
  std::vector<std::uint32_t> images;
  for (const ImagePair& pair : pairs) std::ranges::copy(pair.images, std::back_inserter(images));
  std::ranges::sort(images);
  images.erase(std::ranges::unique(images).begin(), images.end());
  const auto place_of = [&](std::uint32_t image) -> std::uint32_t {
    return std::ranges::lower_bound(images, image) - images.begin();
  };
  Shard shard = shard_of(images);
  for (const ImagePair& pair : pairs) {
    shard.pairs.push_back({place_of(pair.images[0]), place_of(pair.images[1])});
  }
  return shard;
}

template <class Item, class Take>
void ClusterWorkers::run_in_shards(std::span<Item> items, std::size_t most, const Take& take) {
  const std::size_t size = min(most, divide_up(items.size(), kLeastShards));
  std::map<std::size_t, std::span<Item>> open;
  while (!items.empty()) {
    const std::span part = open[next_id_] = items.first(min(size, items.size()));
    items = items.subspan(part.size());
    cluster_.submit(next_id_++, to_bytes(shard_of(part)));
  }
  while (!open.empty()) {
    monitor_.throw_if_cancelled();
    const std::optional<ShardResult> result = cluster_.collect();
    if (!result) continue;
    const auto part = open.extract(result->id);
    if (!part) fail("the cluster returned shard {}, which is not awaited", result->id);
    const ShardAnswer answer = parse_answer(result->bytes);
    for (const std::string& message : answer.messages) {
      if (said_.insert(message).second) monitor_.say(message);
    }
    take(part.mapped(), answer);
  }
}

void ClusterWorkers::take_features(std::span<const std::uint32_t> images,
                                   const ShardAnswer& answer) {
  parallel_for(images.size(), [&](std::size_t i) {
    const auto& [key, fault, is_reused] = answer.images.at(i);
    photos_.faults[images[i]] = fault;
    if (!fault.empty()) return;
    const std::optional<Features> features = saved_.recall_features(images[i], key);
    if (!features) {
      fail<FileError>(
          "the features that a worker found in {} are not in {}: that folder needs room, and every "
          "machine must share it",
          photos_.path(images[i]).string(), blank_.saved_folder);
    }
    findings_.add_features(images[i], *features, is_reused);
  });
  monitor_.add_done(Stage::kFeatures, images.size());
}

void ClusterWorkers::take_pairs(std::span<ImagePair> pairs, const ShardAnswer& answer) {
  std::vector<ImagePair> results(pairs.begin(), pairs.end());
  for (auto& [index, pair] : parse_pairs(answer.pairs)) {
    pair.images = results.at(index).images;
    if (!matches_fit(pair, photos_.capture)) {
      fail("a worker found other features in {} or {} than were saved: has one changed?",
           photos_.path(pair.images[0]).string(), photos_.path(pair.images[1]).string());
    }
    results[index] = std::move(pair);
  }
  findings_.add_pairs(std::move(results));
  monitor_.add_done(Stage::kMatching, pairs.size());
}

void ClusterWorkers::describe_and_try(const PairList& pairs) {
  std::vector<std::uint32_t> images;
  for (std::uint32_t image = 0; image < photos_.faults.size(); ++image) {
    if (photos_.faults[image].empty()) images.push_back(image);
  }
  monitor_.add_recalled(Stage::kFeatures, photos_.faults.size() - images.size());
  {
    const Monitor::Timer timer(monitor_, Stage::kFeatures);
    run_in_shards(std::span(images), kMostImagesInShard,
                  [&](auto part, const ShardAnswer& answer) { take_features(part, answer); });
  }
  try_pairs(pairs);
}

void ClusterWorkers::try_pairs(PairList pairs) {
  const Monitor::Timer timer(monitor_, Stage::kMatching);
  std::vector<ImagePair> open = findings_.needing_work(pairs);
  run_in_shards(std::span(open), kMostPairsInShard,
                [&](auto part, const ShardAnswer& answer) { take_pairs(part, answer); });
}

}  // namespace tiepoint
