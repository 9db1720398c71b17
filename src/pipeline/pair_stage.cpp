#include "pipeline/pair_stage.h"

#include <utility>

namespace tiepoint {

PairStage::PairStage(const Capture& capture, std::span<const DescriptorSet> descriptors,
                     const PairStageOptions& options, Device device, Monitor& monitor)
    : capture_(capture),
      descriptors_(descriptors),
      options_(options),
      monitor_(monitor),
      match_stream_(device),
      verify_stream_(device),
      batch_size_(device.is_cuda() ? 512 : 2 * static_cast<std::size_t>(thread_count())) {}

tbb::filter<PairBatch, PairBatch> PairStage::matching_and_verification() {
  const auto match_all = [this](PairBatch batch) {
    for (std::span rest(batch.pairs); !rest.empty();) {
      const std::size_t count = min(batch_size_, rest.size());
      match_pairs(rest.first(count));
      rest = rest.subspan(count);
    }
    return batch;
  };
  return station<PairBatch, PairBatch>(match_all) &
         station<PairBatch, PairBatch>([this](PairBatch batch) {
           verify(batch);
           return batch;
         });
}

void PairStage::match_pairs(std::span<ImagePair> pairs) {
  const Monitor::Timer timer(monitor_, Stage::kMatching);
  std::vector<ImagePair*> open;
  std::vector<SetPair> sets;
  for (ImagePair& pair : pairs) {
    if (!pair.matches.empty()) continue;
    open.push_back(&pair);
    sets.push_back({descriptors_[pair.images[0]], descriptors_[pair.images[1]]});
  }
  const Matches matches = match(sets, options_.matching, match_stream_);
  const auto offsets = to_host(matches.offsets);
  const auto indices = to_host(matches.indices.span().first(offsets.back()), match_stream_);
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (offsets[i + 1] - offsets[i] < options_.verification.min_inliers) continue;
    open[i]->matches.reserve(offsets[i + 1] - offsets[i]);
    for (std::uint32_t k = offsets[i]; k < offsets[i + 1]; ++k) {
      open[i]->matches.push_back({indices[k].first, indices[k].second});
    }
  }
  monitor_.add_done(Stage::kMatching, pairs.size());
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
