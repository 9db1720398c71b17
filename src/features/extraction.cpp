#include "features/extraction.h"

#include <cstdlib>

#include "core/fail.h"
#include "core/limits.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/interrupt.h"
#include "tiepoint/scalar.h"

namespace tiepoint {
namespace {

/// Enough for one image's large steps to fill the gaps between another's small ones.
constexpr std::size_t kImagesAtOnce = 4;

void check_stride(const char* name, GreyView view) {
  if (std::abs(view.stride) < view.width) {
    fail("the {}'s rows are {} pixels long, but its stride is only {}", name, view.width,
         view.stride);
  }
}

GreyView mask_of(const Batch& batch, std::size_t i) {
  return i < batch.masks.size() && batch.masks[i].pixels != nullptr ? batch.masks[i]
                                                                    : batch.common_mask;
}

void check_mask(GreyView mask, GreyView image) {
  if (mask.pixels == nullptr) return;
  if (mask.width != image.width || mask.height != image.height) {
    fail("the mask is {} x {}, but it must have the image's size, {} x {}", mask.width, mask.height,
         image.width, image.height);
  }
  check_stride("mask", mask);
}

void check(const Batch& batch) {
  if (batch.max_features < 0) {
    fail("max_features is {}, but it cannot be negative", batch.max_features);
  }
  if (!batch.masks.empty() && batch.masks.size() != batch.images.size()) {
    fail("there are {} masks for {} images: pass one for each, or none", batch.masks.size(),
         batch.images.size());
  }
  for (std::size_t i = 0; i < batch.images.size(); ++i) {
    try {
      check_image(batch.images[i]);
      check_mask(mask_of(batch, i), batch.images[i]);
    } catch (const InputError& error) {
      if (batch.images.size() == 1) throw;
      fail("image {} of the batch: {}", i, error.what());
    }
  }
}

/// Calls `queue(i, some_stream)` for each i, so that `stream` comes after all that they queue.
template <class Queue>
void overlap(std::size_t count, const Queue& queue, const Stream& stream) {
  if (!stream.is_cuda() || count == 1) {
    for (std::size_t first = 0; first < count; first += kImagesAtOnce) {
      InterruptCheck::poll();
      parallel_for(min(kImagesAtOnce, count - first),
                   [&](std::size_t i) { queue(first + i, stream); });
    }
    return;
  }
  std::vector<Stream> sides;
  while (sides.size() < min(kImagesAtOnce, count)) {
    sides.emplace_back(stream.device()).wait_for(stream);
  }
  const auto join = [&] {
    for (const Stream& side : sides) stream.wait_for(side);
  };
  try {
    for (std::size_t i = 0; i < count; ++i) {
      InterruptCheck::poll();
      queue(i, sides[i % sides.size()]);
    }
  } catch (...) {
    join();  // Results are about to be freed on `stream`.
    throw;
  }
  join();
}

}  // namespace

void check_image(GreyView image) {
  if (image.pixels == nullptr || image.width < 1 || image.height < 1) {
    fail("features need at least one pixel, but the image ({} x {}) has none", image.width,
         image.height);
  }
  if (std::int64_t{image.width} * image.height > kMaxFeaturePixels ||
      max(image.width, image.height) > kMaxImageSide) {
    fail(
        "features are found in up to {} megapixels and {} pixels a side, but the image is {} x {}: "
        "scale it down or cut it up",
        kMaxFeaturePixels / 1'000'000, kMaxImageSide, image.width, image.height);
  }
  check_stride("image", image);
}

Features Extraction::make_room(std::size_t most) const {
  Features features{{most, callers_stream}, {most * descriptor_bytes, callers_stream}};
  if (stream.handle() != callers_stream.handle()) stream.wait_for(callers_stream);
  return features;
}

std::vector<Features> extract(const Batch& batch,
                              const std::function<Features(const Extraction&)>& queue,
                              const Stream& stream) {
  check(batch);
  const std::size_t descriptor_bytes = batch.descriptor_bytes;
  std::vector<Features> all(batch.images.size());
  Buffer<std::uint32_t> counts(all.size(), stream);
  const auto queue_image = [&](std::size_t i, const Stream& side) {
    all[i] =
        queue({batch.images[i], mask_of(batch, i), static_cast<std::size_t>(batch.max_features),
               descriptor_bytes, counts.data() + i, side, stream});
  };
  overlap(all.size(), queue_image, stream);
  const std::vector<std::uint32_t> found = to_host(counts);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].keypoints.truncate(found[i]);
    all[i].descriptors.truncate(found[i] * descriptor_bytes);
  }
  return all;
}

}  // namespace tiepoint
