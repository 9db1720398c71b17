#include "pipeline/likeness.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tiepoint/match.h"
#include "tiepoint/sift.h"

namespace tiepoint {
namespace {

constexpr std::size_t kStrongest = 512;
constexpr std::size_t kBatch = 4096;  // Pairs.

/// The best `length` of the images that it is offered; the lower of two that tie.
class Shortlist {
 public:
  void offer(std::uint32_t image, std::uint32_t shared, std::size_t length) {
    entries_.emplace_back(-std::int64_t{shared}, image);
    if (entries_.size() > 2 * length) cut(length);
  }

  std::vector<std::uint32_t> take(std::size_t length) {
    cut(length);
    std::vector<std::uint32_t> images;
    images.reserve(entries_.size());
    for (const auto& [score, image] : entries_) images.push_back(image);
    return images;
  }

 private:
  void cut(std::size_t length) {
    std::ranges::sort(entries_);
    entries_.resize(min(length, entries_.size()));
  }

  std::vector<std::pair<std::int64_t, std::uint32_t>> entries_;
};

}  // namespace

DescriptorSet strongest_descriptors(std::span<const float> scales,
                                    std::span<const std::uint8_t> descriptors,
                                    const Stream& stream) {
  std::vector<std::size_t> order(scales.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return scales[i]; });
  order.resize(min(order.size(), kStrongest));
  std::vector<std::uint8_t> rows;
  for (const std::size_t i : order) {
    const auto row = descriptors.subspan(i * kSiftDescriptorBytes, kSiftDescriptorBytes);
    rows.insert(rows.end(), row.begin(), row.end());
  }
  return {{to_device(rows, stream).data(), order.size(), kSiftDescriptorBytes}, stream};
}

Ranking rank_by_likeness(std::span<const DescriptorSet> strongest, const std::vector<bool>& asks,
                         std::size_t length, Monitor& monitor, const Stream& stream) {
  std::vector<Shortlist> shortlists(strongest.size());
  PairList pairs;
  std::vector<SetPair> sets;
  const auto compare = [&] {
    const Monitor::Timer timer(monitor, Stage::kMatching);
    const auto offsets = to_host(match(sets, {}, stream).offsets);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      for (const int side : {0, 1}) {
        if (!asks[pairs[i][side]]) continue;
        shortlists[pairs[i][side]].offer(pairs[i][1 - side], offsets[i + 1] - offsets[i], length);
      }
    }
    pairs.clear();
    sets.clear();
  };
  for (std::uint32_t second = 0; second < strongest.size(); ++second) {
    for (std::uint32_t first = 0; first < second; ++first) {
      if (!asks[first] && !asks[second]) continue;
      pairs.push_back({first, second});
      sets.push_back({strongest[first], strongest[second]});
      if (pairs.size() == kBatch) compare();
    }
  }
  if (!pairs.empty()) compare();
  Ranking ranking;
  for (Shortlist& shortlist : shortlists) ranking.push_back(shortlist.take(length));
  return ranking;
}

}  // namespace tiepoint
