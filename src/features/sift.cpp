#include "tiepoint/sift.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "compute/algorithms.h"
#include "features/describe.h"
#include "features/find_blobs.h"
#include "features/mask_area.h"
#include "features/orient.h"
#include "features/shortlist.h"
#include "image/pyramid.h"

namespace tiepoint {
namespace {

constexpr int kLeastOctaveSide = 16;

/// At its own resolution, a typical photo has one feature in some 200 pixels. The margin keeps its
/// weakest ones, which seldom match, from filling the budget.
constexpr std::int64_t kPixelsPerFeature = 256;
constexpr std::int64_t kSmallImage = 1'000'000;
/// Doubled, it takes the memory of the largest image.
constexpr std::int64_t kMostPixelsDoubledForAMask = std::int64_t{1} << 25;

/// All that must start at zero.
struct Counters {
  BlobCounters of_blobs;
  std::uint32_t keypoint_histogram[kGradeCount];
  std::uint32_t blobs;
};

/// Synchronises the stream.
std::int64_t open_area(GreyView mask, const Stream& stream) {
  Buffer<std::uint32_t> area(1, stream);
  fill_bytes(area, 0, stream);
  for_each(mask.height, AddMaskArea{mask, area.data()}, stream);
  return fetch(area.data(), stream);
}

bool is_doubled(const Extraction& job, const SiftOptions& options) {
  if (options.doubling != SiftOptions::Doubling::kAuto) {
    return options.doubling == SiftOptions::Doubling::kAlways;
  }
  const std::int64_t pixels = std::int64_t{job.image.width} * job.image.height;
  // A small image is cheap to double, so it is taken to have half the typical yield.
  const std::int64_t enough =
      (pixels < kSmallImage ? 2 : 1) * kPixelsPerFeature * options.max_features;
  if (pixels < enough) return true;
  return job.mask.pixels != nullptr && pixels <= kMostPixelsDoubledForAMask &&
         open_area(job.mask, job.stream) < enough;
}

Shortlist<Blob> find_blobs(const Extraction& job, const PyramidView& pyramid, Counters* counters) {
  static const DogFilter filter;
  int first_tiles[PyramidView::kMostOctaves] = {};
  int tiles = 0;
  for (int level = pyramid.size - 1; level >= 0; --level) {
    first_tiles[level] = tiles;
    const auto& octave = pyramid.octaves[level].image;
    tiles += (octave.width / FindBlobs::kTile) * (octave.height / FindBlobs::kTile);
  }
  const auto make_detector = [&](const FindBlobs::Slots& slots) {
    const auto width = static_cast<float>(job.image.width);
    const auto height = static_cast<float>(job.image.height);
    FindBlobs find{pyramid, {}, filter, width, height, job.mask, slots};
    std::ranges::copy(first_tiles, find.first_tiles);
    return find;
  };
  return shortlist_blobs<FindBlobs::Slots>(job, tiles, make_detector, &counters->of_blobs,
                                           &counters->blobs);
}

Shortlist<Keypoint> orient(const Extraction& job, const PyramidView& pyramid,
                           const Shortlist<Blob>& blobs, Counters* counters) {
  static const OrientationWeights weights;
  Shortlist<Keypoint> keypoints(blobs.kept.size() * Orient::kSlots, job.wanted, job.stream);
  const Grades grades{keypoints.grades, counters->keypoint_histogram};
  for_each(blobs.kept.size(),
           Orient{pyramid, weights, blobs.slots.data(), blobs.grades.data(), blobs.kept.data(),
                  &counters->blobs, keypoints.slots.data(), grades},
           job.stream);
  keep_best(grades, keypoints.kept, job.count, job.stream);
  return keypoints;
}

Features describe(const Extraction& job, const PyramidView& pyramid,
                  const Shortlist<Keypoint>& keypoints) {
  static const CellWeights weights;
  Features features = job.make_room(keypoints.kept.size());
  for_each(features.size(),
           Describe{pyramid, weights, keypoints.slots.data(), keypoints.kept.data(), job.count,
                    features.keypoints.data(), features.descriptors.data()},
           job.stream);
  return features;
}

Features queue_sift(const Extraction& job, const SiftOptions& options) {
  const Pyramid pyramid(job.image,
                        {.doubled = is_doubled(job, options),
                         .blur = kOctaveBlur,
                         .least_side = kLeastOctaveSide,
                         .tile = FindBlobs::kTile,
                         .margin = FindBlobs::kMargin},
                        job.stream);
  Buffer<Counters> counters(1, job.stream);
  fill_bytes(counters, 0, job.stream);
  const auto blobs = find_blobs(job, pyramid.view(), counters.data());
  return describe(job, pyramid.view(), orient(job, pyramid.view(), blobs, counters.data()));
}

}  // namespace

std::vector<Features> sift_batch(std::span<const GreyView> images, std::span<const GreyView> masks,
                                 const SiftOptions& options, const Stream& stream) {
  return extract(
      {images, masks, options.mask, options.max_features, kSiftDescriptorBytes},
      [&](const Extraction& job) { return queue_sift(job, options); }, stream);
}

Features sift(GreyView image, const SiftOptions& options, const Stream& stream) {
  return std::move(sift_batch({&image, 1}, {}, options, stream).front());
}

}  // namespace tiepoint
