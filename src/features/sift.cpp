#include "tiepoint/sift.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "core/fail.h"
#include "features/describe.h"
#include "features/find_blobs.h"
#include "features/keep_best.h"
#include "features/orient.h"
#include "image/pyramid.h"

namespace tiepoint {
namespace {

constexpr std::int64_t kMostPixels = std::int64_t{1} << 27;
constexpr int kMostSide = 1 << 20;  ///< Floats still tell eighths of a pixel apart there.
constexpr int kLeastOctaveSide = 16;

/// At its own resolution, a typical photo has one feature in some 200 pixels. The margin keeps its
/// weakest ones, which seldom match, from filling the budget.
constexpr std::int64_t kPixelsPerFeature = 256;
constexpr std::int64_t kSmallImage = 1'000'000;

/// All that must start at zero.
struct Counters {
  std::uint64_t crowding[Crowding::kCells];
  std::uint32_t blob_histogram[kGradeCount];
  std::uint32_t keypoint_histogram[kGradeCount];
  std::uint32_t blobs;
  std::uint32_t keypoints;
};

/// Slots with grades, and the indices of the best.
template <class T>
struct Shortlist {
  Buffer<T> slots;
  Buffer<Grade> grades;
  Buffer<std::uint32_t> kept;

  Shortlist(std::size_t size, std::size_t wanted, const Stream& stream)
      : slots(size, stream), grades(size, stream), kept(min(size, wanted), stream) {}
};

std::int64_t pixel_count(GreyView image) { return std::int64_t{image.width} * image.height; }

void check(GreyView image, const SiftOptions& options) {
  if (image.pixels == nullptr || image.width < 1 || image.height < 1) {
    fail("SIFT needs at least one pixel, but the image ({} x {}) has none", image.width,
         image.height);
  }
  if (pixel_count(image) > kMostPixels || max(image.width, image.height) > kMostSide) {
    fail(
        "SIFT takes up to {} megapixels and {} pixels a side, but the image is {} x {}: "
        "scale it down or cut it up",
        kMostPixels / 1'000'000, kMostSide, image.width, image.height);
  }
  if (std::abs(image.stride) < image.width) {
    fail("the image's rows are {} pixels long, but its stride is only {}", image.width,
         image.stride);
  }
  const GreyView& mask = options.mask;
  if (mask.pixels != nullptr && (mask.width != image.width || mask.height != image.height)) {
    fail("the mask is {} x {}, but it must have the image's size, {} x {}", mask.width, mask.height,
         image.width, image.height);
  }
  if (options.max_features < 0) {
    fail("max_features is {}, but it cannot be negative", options.max_features);
  }
}

bool is_doubled(GreyView image, const SiftOptions& options) {
  if (options.doubling != SiftOptions::Doubling::kAuto) {
    return options.doubling == SiftOptions::Doubling::kAlways;
  }
  // A small image is cheap to double, so it is taken to have half the typical yield.
  const std::int64_t pixels = pixel_count(image);
  return pixels < (pixels < kSmallImage ? 2 : 1) * kPixelsPerFeature * options.max_features;
}

Shortlist<Blob> find_blobs(GreyView image, GreyView mask, const PyramidView& pyramid,
                           std::size_t wanted, Counters* counters, const Stream& stream) {
  static const DogFilter filter;
  const Crowding crowding(image.width, image.height, counters->crowding);
  FindBlobs find{pyramid,
                 {},
                 filter,
                 static_cast<float>(image.width),
                 static_cast<float>(image.height),
                 mask,
                 crowding,
                 nullptr,
                 nullptr};
  std::size_t tiles = 0;
  for (int level = pyramid.size - 1; level >= 0; --level) {
    find.first_tiles[level] = static_cast<int>(tiles);
    const auto& octave = pyramid.octaves[level].image;
    tiles += static_cast<std::size_t>(octave.width / FindBlobs::kTile) *
             (octave.height / FindBlobs::kTile);
  }
  Shortlist<Blob> blobs(tiles * FindBlobs::kSlots, wanted, stream);
  Buffer<std::uint8_t> counts(tiles, stream);
  find.slots = blobs.slots.data();
  find.counts = counts.data();
  for_each(tiles, find, stream);

  const Grades grades{blobs.grades, counters->blob_histogram};
  for_each(blobs.slots.size(), GradeBlobs{find.slots, find.counts, crowding, grades}, stream);
  keep_best(grades, blobs.kept, &counters->blobs, stream);
  return blobs;
}

Shortlist<Keypoint> orient(const PyramidView& pyramid, const Shortlist<Blob>& blobs,
                           std::size_t wanted, Counters* counters, const Stream& stream) {
  static const OrientationWeights weights;
  Shortlist<Keypoint> keypoints(blobs.kept.size() * Orient::kSlots, wanted, stream);
  const Grades grades{keypoints.grades, counters->keypoint_histogram};
  for_each(blobs.kept.size(),
           Orient{pyramid, weights, blobs.slots.data(), blobs.grades.data(), blobs.kept.data(),
                  &counters->blobs, keypoints.slots.data(), grades},
           stream);
  keep_best(grades, keypoints.kept, &counters->keypoints, stream);
  return keypoints;
}

Features describe(const PyramidView& pyramid, const Shortlist<Keypoint>& keypoints,
                  const Counters* counters, const Stream& stream) {
  static const CellWeights weights;
  const std::size_t most = keypoints.kept.size();
  Features features{{most, stream}, {most * kSiftDescriptorBytes, stream}};
  for_each(most,
           Describe{pyramid, weights, keypoints.slots.data(), keypoints.kept.data(),
                    &counters->keypoints, features.keypoints.data(), features.descriptors.data()},
           stream);
  const std::size_t count = fetch(&counters->keypoints, stream);
  features.keypoints.truncate(count);
  features.descriptors.truncate(count * kSiftDescriptorBytes);
  return features;
}

}  // namespace

Features sift(GreyView image, const SiftOptions& options, const Stream& stream) {
  check(image, options);
  const Pyramid pyramid(image,
                        {.doubled = is_doubled(image, options),
                         .blur = kOctaveBlur,
                         .least_side = kLeastOctaveSide,
                         .tile = FindBlobs::kTile,
                         .margin = FindBlobs::kMargin},
                        stream);
  Buffer<Counters> counters(1, stream);
  fill_bytes(counters, 0, stream);
  const std::size_t wanted = options.max_features;
  const auto blobs =
      find_blobs(image, options.mask, pyramid.view(), wanted, counters.data(), stream);
  const auto keypoints = orient(pyramid.view(), blobs, wanted, counters.data(), stream);
  return describe(pyramid.view(), keypoints, counters.data(), stream);
}

}  // namespace tiepoint
