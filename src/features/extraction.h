// What the extractors' drivers share: the checks of their input, and the running of a batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tiepoint/features.h"
#include "tiepoint/image.h"

namespace tiepoint {

/// Throws an InputError for an image that no extractor takes.
void check_image(GreyView image);

/// One image of a batch.
struct Extraction {
  GreyView image;
  GreyView mask;
  std::size_t wanted;
  std::size_t descriptor_bytes;
  std::uint32_t* count;  ///< On the device: gets the number of features.
  const Stream& stream;  ///< For all the work.
  const Stream& callers_stream;

  /// Room for the result, which belongs to the caller's stream.
  [[nodiscard]] Features make_room(std::size_t most) const;
};

struct Batch {
  std::span<const GreyView> images;
  std::span<const GreyView> masks;
  GreyView common_mask;
  int max_features;
  int descriptor_bytes;
};

/// Checks the batch, and has `queue` start the work on each image, of which a few are under way at
/// a time. `queue` need not wait for that work, and returns what make_room() gave it.
std::vector<Features> extract(const Batch& batch,
                              const std::function<Features(const Extraction&)>& queue,
                              const Stream& stream);

}  // namespace tiepoint
