#include "pipeline/findings.h"

#include <algorithm>
#include <utility>

namespace tiepoint {

Findings::Findings(Capture& capture, SavedWork& saved, bool ranks, Monitor& monitor)
    : capture_(capture), saved_(saved), monitor_(monitor), is_reused_(capture.images.size()) {
  if (ranks) likeness_.emplace(capture.images.size());
  capture.pairs.clear();
  for (CaptureImage& image : capture.images) {
    image.keypoints.clear();
    image.scales.clear();
  }
  monitor.set_total(Stage::kFeatures, capture.images.size());
  monitor.start_over(Stage::kFeatures);
  monitor.start_over(Stage::kMatching);
}

void Findings::add_features(std::uint32_t image, const Features& features, bool is_reused) {
  CaptureImage& own = capture_.images[image];
  own.keypoints.reserve(features.size());
  own.scales.reserve(features.size());
  for (const Keypoint& keypoint : features.keypoints) {
    own.keypoints.push_back({keypoint.x, keypoint.y});
    own.scales.push_back(keypoint.scale);
  }
  if (likeness_) likeness_->add(image, own.scales, features.descriptors);
  is_reused_[image] = static_cast<std::uint8_t>(is_reused);
}

std::vector<ImagePair> Findings::needing_work(std::span<const ImageIds> pairs) {
  const auto has_features = [&](std::uint32_t i) { return !capture_.images[i].keypoints.empty(); };
  std::vector<ImagePair> open;
  for (const ImageIds& images : pairs) {
    if (std::ranges::all_of(images, has_features)) open.emplace_back().images = images;
  }
  const std::size_t possible = open.size();
  std::vector<ImagePair> recalled;
  saved_.recall_pairs(open, recalled);
  keep_verified(std::move(recalled));
  reused_pairs_ += possible - open.size();
  monitor_.add_recalled(Stage::kMatching, pairs.size() - open.size());
  return open;
}

void Findings::add_pairs(std::vector<ImagePair> pairs) {
  saved_.save_pairs(pairs);
  keep_verified(std::move(pairs));
}

void Findings::keep_verified(std::vector<ImagePair> pairs) {
  const std::scoped_lock lock(mutex_);
  for (ImagePair& pair : pairs) {
    if (pair.matches.empty()) continue;
    inliers_[pair.images] = pair.matches.size();
    capture_.pairs.push_back(std::move(pair));
  }
}

std::vector<std::uint32_t> Findings::inliers_of(const PairList& pairs) const {
  std::vector<std::uint32_t> counts;
  for (const ImageIds& pair : pairs) {
    const auto entry = inliers_.find(pair);
    counts.push_back(entry == inliers_.end() ? 0 : entry->second);
  }
  return counts;
}

Ranking Findings::take_ranking(std::size_t length) {
  const Monitor::Timer timer(monitor_, Stage::kRanking);
  return std::exchange(likeness_, std::nullopt).value().rank(length);
}

Reused Findings::reused() const {
  return {static_cast<std::size_t>(std::ranges::count(is_reused_, 1)), reused_pairs_};
}

}  // namespace tiepoint
