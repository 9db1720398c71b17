#include "mapper/seed.h"

#include <algorithm>
#include <numbers>

#include "mapper/points.h"
#include "mapper/pure_rotation.h"
#include "scene/verification.h"

namespace tiepoint {
namespace {

constexpr double kDegree = std::numbers::pi / 180;
constexpr double kAmpleParallax = 8 * kDegree;  // More does not make a better seed.
constexpr std::size_t kLeastMatches = 40;
constexpr std::size_t kBatch = 32;
constexpr std::size_t kEnoughSeeds = 256;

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

}  // namespace

std::vector<Seed> find_seeds(const Capture& capture, std::span<const Camera> cameras,
                             const std::vector<bool>& is_available, const Stream& stream) {
  std::vector<const ImagePair*> pairs;
  for (const ImagePair& pair : capture.pairs) {
    if (pair.matches.size() < kLeastMatches) continue;
    if (is_available[pair.images[0]] && is_available[pair.images[1]]) pairs.push_back(&pair);
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const ImagePair* pair) { return pair->matches.size(); });
  std::vector<CaptureCamera> calibrated;
  for (const Camera& camera : cameras) calibrated.push_back({camera, true});

  std::vector<std::pair<double, Seed>> ranked;
  double best = 0;
  for (std::size_t first = 0; first < pairs.size() && ranked.size() < kEnoughSeeds;
       first += kBatch) {
    if (best >= static_cast<double>(pairs[first]->matches.size())) break;
    std::vector<ImagePair> samples;
    for (std::size_t i = first; i < min(first + kBatch, pairs.size()); ++i) {
      samples.push_back(sample_of(*pairs[i]));
    }
    verify_pairs(samples, capture.images, calibrated, stream);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double score = merit(*pairs[first + i], samples[i].geometry);
      if (score == 0) continue;
      if (samples[i].is_planar() && could_be_pure_rotation(capture, cameras, samples[i])) continue;
      ranked.emplace_back(score, Seed{samples[i].images, samples[i].geometry.second_from_first});
      best = max(best, score);
    }
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Seed>::first);
  std::vector<Seed> seeds;
  seeds.reserve(ranked.size());
  for (const auto& [score, seed] : ranked) seeds.push_back(seed);
  return seeds;
}

}  // namespace tiepoint
