#include "tiepoint/latch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "compute/algorithms.h"
#include "core/fail.h"
#include "features/find_corners.h"
#include "features/latch_bits.h"
#include "features/orient_corners.h"
#include "features/shortlist.h"

namespace tiepoint {
namespace {

int descriptor_bytes(int bits) {
  if (bits != 256 && bits != 512) fail("bits is {}: expected 256 or 512", bits);
  return bits / 8;
}

Shortlist<Blob> find_corners(const Extraction& job, const LadderView& ladder,
                             BlobCounters* counters) {
  int first_tiles[LadderView::kMostLevels] = {};
  int tiles = 0;
  for (int level = ladder.size - 1; level >= 0; --level) {
    const GreyView& image = ladder.levels[level].image;
    first_tiles[level] = tiles;
    tiles += FindCorners::tile_columns(image) * FindCorners::tile_rows(image);
  }
  const auto make_detector = [&](const FindCorners::Slots& slots) {
    FindCorners find{ladder, {}, job.mask, slots};
    std::ranges::copy(first_tiles, find.first_tiles);
    return find;
  };
  return shortlist_blobs<FindCorners::Slots>(job, tiles, make_detector, counters, job.count);
}

/// `count` is on the device, and null for all of the keypoints.
void describe(const LadderView& ladder, std::span<const Keypoint> keypoints,
              const std::uint32_t* count, StatusReporter status, std::span<std::uint8_t> rows,
              const Stream& stream) {
  if (keypoints.empty()) return;
  Buffer<LatchWindow> windows(keypoints.size(), stream);
  for_each(keypoints.size(), PlaceWindows{ladder, keypoints.data(), count, status, windows.data()},
           stream);
  compare_patches({windows, count, static_cast<int>(rows.size() / keypoints.size()), rows.data()},
                  stream);
}

Features queue_latch(const Extraction& job) {
  Buffer<BlobCounters> counters(1, job.stream);
  fill_bytes(counters, 0, job.stream);
  const Ladder ladder(job.image, PlaceWindows::kLastSide, job.stream);
  const Shortlist<Blob> corners = find_corners(job, ladder.view(), counters.data());
  Features features = job.make_room(corners.kept.size());
  for_each(features.size(),
           OrientCorners{ladder.view(), corners.slots.data(), corners.kept.data(), job.count,
                         features.keypoints.data()},
           job.stream);
  describe(ladder.view(), features.keypoints, job.count, {}, features.descriptors, job.stream);
  return features;
}

}  // namespace

std::vector<Features> latch_batch(std::span<const GreyView> images, std::span<const GreyView> masks,
                                  const LatchOptions& options, const Stream& stream) {
  return extract(
      {images, masks, options.mask, options.max_features, descriptor_bytes(options.bits)},
      queue_latch, stream);
}

Features latch(GreyView image, const LatchOptions& options, const Stream& stream) {
  return std::move(latch_batch({&image, 1}, {}, options, stream).front());
}

Buffer<std::uint8_t> describe_latch(GreyView image, std::span<const Keypoint> keypoints, int bits,
                                    const Stream& stream) {
  check_image(image);
  if (keypoints.size() > std::numeric_limits<std::int32_t>::max()) {
    fail("there are {} keypoints, but a call takes fewer than 2^31", keypoints.size());
  }
  const int bytes = descriptor_bytes(bits);
  if (keypoints.empty()) return {0, stream};
  StatusWord status(stream);
  const Ladder ladder(image, PlaceWindows::kLastSide, stream);
  Buffer<std::uint8_t> rows(keypoints.size() * bytes, stream);
  describe(ladder.view(), keypoints, nullptr, status.reporter(), rows, stream);
  if (const auto fault = status.read()) {
    const Keypoint bad = fetch(&keypoints[fault->item], stream);
    fail(
        "keypoint {} has x {}, y {}, scale {} and angle {}: all must be finite, and the scale "
        "above 0",
        fault->item, bad.x, bad.y, bad.scale, bad.angle);
  }
  return rows;
}

}  // namespace tiepoint
