#include "mapper/seed.h"

#include <algorithm>
#include <numbers>
#include <ranges>

#include "mapper/focal_lengths.h"
#include "mapper/points.h"
#include "mapper/pure_rotation.h"
#include "scene/verification.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr double kDegree = std::numbers::pi / 180;
constexpr double kAmpleParallax = 8 * kDegree;  // More does not make a better seed.
constexpr std::size_t kLeastMatches = 40;
constexpr std::size_t kBatch = 32;
constexpr std::size_t kMostCompared = 256;

/// At most the pair's number of matches; 0 if it cannot be a seed.
double merit(const ImagePair& pair, const TwoViewGeometry& of_sample) {
  if (!of_sample.is_essential) return 0;
  if (of_sample.median_parallax < kLeastParallax) return 0;
  const double inliers = of_sample.inlier_count;
  // Two poses explain a plane equally well, so what lies off the main plane counts most.
  const double off_plane = max(0.0, 1 - of_sample.homography_inlier_count / inliers);
  return inliers * max(1.0, static_cast<double>(pair.matches.size()) / kSampledMatches) *
         min(1.0, of_sample.median_parallax / kAmpleParallax) * min(1.0, 0.2 + 2 * off_plane);
}

using Scored = std::pair<double, const ImagePair*>;
using Ranked = std::pair<double, Seed>;

/// Adds the verified samples that may be among the best `count`, and returns how many of those
/// turned out to be mere turns. Ruling that out costs more than all else, so the rest is spared it.
std::size_t add_best(const Capture& capture, std::span<const Camera> cameras,
                     std::span<Scored> rest, std::size_t count, std::vector<Ranked>& ranked) {
  std::ranges::stable_sort(rest, std::greater(), &Scored::first);
  std::size_t turns = 0;
  while (!rest.empty() && (ranked.size() < count || ranked[count - 1].first < rest[0].first)) {
    const std::span some = rest.first(min(rest.size(), count));
    rest = rest.subspan(some.size());
    parallel_for(some.size(), [&](std::size_t i) {
      auto& [score, sample] = some[i];
      if (sample->is_planar() && could_be_pure_rotation(capture, cameras, *sample)) score = 0;
    });
    for (const auto& [score, sample] : some) {
      ranked.emplace_back(score, Seed{sample->images, sample->geometry.second_from_first});
    }
    turns += std::erase_if(ranked, [](const Ranked& each) { return each.first == 0; });
    std::ranges::stable_sort(ranked, std::greater(), &Ranked::first);
  }
  return turns;
}

}  // namespace

std::vector<Seed> find_seeds(const Capture& capture, std::span<const Camera> cameras,
                             const std::vector<bool>& is_available, std::size_t count,
                             const Stream& stream) {
  std::vector<const ImagePair*> pairs;
  for (const ImagePair& pair : capture.pairs) {
    if (pair.matches.size() < kLeastMatches) continue;
    if (is_available[pair.images[0]] && is_available[pair.images[1]]) pairs.push_back(&pair);
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const ImagePair* pair) { return pair->matches.size(); });
  std::vector<CaptureCamera> calibrated;
  for (const Camera& camera : cameras) calibrated.push_back({camera, true});

  std::vector<Ranked> ranked;
  const std::size_t enough = min(kMostCompared, 8 * count);
  std::size_t compared = 0;
  for (std::size_t first = 0; first < pairs.size() && compared < enough; first += kBatch) {
    if (!ranked.empty() && ranked[0].first >= static_cast<double>(pairs[first]->matches.size())) {
      break;
    }
    std::vector<ImagePair> samples;
    for (std::size_t i = first; i < min(first + kBatch, pairs.size()); ++i) {
      samples.push_back(sample_of(*pairs[i]));
    }
    verify_samples(samples, capture, calibrated, stream);
    std::vector<Scored> scored;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double score = merit(*pairs[first + i], samples[i].geometry);
      if (score > 0) scored.emplace_back(score, &samples[i]);
    }
    compared += scored.size() - add_best(capture, cameras, scored, count, ranked);
  }
  return ranked | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace tiepoint
