#include "pipeline/guided_pairs.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "tiepoint/guided_match.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

// Among the few keypoints near a line, even a wrong one may stand out. So these are strict.
constexpr float kMostRatio = 0.8F;
constexpr float kMostDistance = 0.7F * 512;  // Of SIFT's descriptors, whose length is 512.

/// Where an image's rays meet the plane z = 1. Those that hardly do are NaN.
Buffer<Vec2f> flat_points(const Capture& capture, std::uint32_t image, const Stream& stream) {
  const std::vector<Vec2f>& keypoints = capture.images[image].keypoints;
  std::vector<Vec2f> points(keypoints.size());
  const auto flatten = [&](std::size_t i) {
    constexpr double kLeastDepth = 0.1;
    const Vec3d ray = bearing(capture.camera_of(image).guess, keypoints[i].cast<double>());
    const double depth = ray[2] > kLeastDepth ? ray[2] : std::numeric_limits<double>::quiet_NaN();
    points[i] = (Vec2d{ray[0], ray[1]} / depth).cast<float>();
  };
  parallel_for(points.size(), flatten, 1024);
  return to_device(points, stream);
}

/// The pair's matches, and those of `found` whose two keypoints are in none.
ImagePair joined(const ImagePair& pair, std::span<const Match> found, const Capture& capture) {
  std::vector<bool> has_first(capture.images[pair.images[0]].keypoints.size());
  std::vector<bool> has_second(capture.images[pair.images[1]].keypoints.size());
  for (const auto& [first, second] : pair.matches) has_first[first] = has_second[second] = true;
  ImagePair larger{pair.images, pair.matches};
  for (const auto [first, second] : found) {
    if (!has_first[first] && !has_second[second]) larger.matches.push_back({first, second});
  }
  std::ranges::sort(larger.matches);
  return larger;
}

struct Side {
  DescriptorSet descriptors;
  Buffer<Vec2f> points;
};

void guide(std::span<ImagePair* const> verified, const Capture& capture, const ReadSift& read,
           const PairStageOptions& options, const Stream& stream) {
  std::map<std::uint32_t, Side> sides;
  std::vector<SetPair> sets;
  std::vector<Guide> guides;
  for (const ImagePair* pair : verified) {
    double pixel = 0;  // In the plane.
    for (const std::uint32_t image : pair->images) {
      const Camera& camera = capture.camera_of(image).guess;
      pixel += tolerance_scale(camera) / camera.focal_length() / 2;
      if (sides.contains(image)) continue;
      const auto rows = to_device(read(capture.images[image]), stream);
      sides[image] = {DescriptorSet({rows.data(), capture.images[image].keypoints.size()}, stream),
                      flat_points(capture, image, stream)};
    }
    const Side& first = sides[pair->images[0]];
    const Side& second = sides[pair->images[1]];
    sets.push_back({first.descriptors, second.descriptors});
    guides.push_back({Guide::Kind::kEpipolar, pair->geometry.epipolar, first.points, second.points,
                      static_cast<float>(options.verification.max_error * pixel)});
  }

  MatchOptions filters = options.matching;
  filters.ratio = min(filters.ratio.value_or(1), kMostRatio);
  filters.max_distance = kMostDistance;
  Matches matches = match_guided(sets, guides, filters, stream);
  matches.trim();
  const auto offsets = to_host(matches.offsets);
  const auto found = to_host(matches.indices);
  std::vector<ImagePair> larger(verified.size());
  parallel_for(larger.size(), [&](std::size_t i) {
    larger[i] = joined(*verified[i],
                       std::span(found).subspan(offsets[i], offsets[i + 1] - offsets[i]), capture);
  });
  verify_pairs(larger, capture.images, capture.cameras, stream, options.verification);
  for (std::size_t i = 0; i < larger.size(); ++i) {
    if (larger[i].matches.size() > verified[i]->matches.size()) *verified[i] = std::move(larger[i]);
  }
}

}  // namespace

void add_guided_matches(std::span<ImagePair> pairs, const Capture& capture, const ReadSift& read,
                        const PairStageOptions& options, const Stream& stream) {
  constexpr std::size_t kAtOnce = 32;  // Their descriptors are in no budget.
  std::vector<ImagePair*> verified;
  for (ImagePair& pair : pairs) {
    if (!pair.matches.empty()) verified.push_back(&pair);
  }
  for (std::size_t done = 0; done < verified.size(); done += kAtOnce) {
    guide(std::span(verified).subspan(done, min(kAtOnce, verified.size() - done)), capture, read,
          options, stream);
  }
}

}  // namespace tiepoint
