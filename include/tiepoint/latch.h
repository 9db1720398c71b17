// FAST corners with LATCH descriptors: binary features for real time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/features.h"
#include "tiepoint/image.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct LatchOptions {
  /// The most that are returned. Where the image has more, strong and well-spread ones are kept.
  int max_features = 8192;
  int bits = 512;  ///< Or 256, which gives the first half of each descriptor.
  /// Optional: of the image's size, in the same memory. No keypoint lies on a pixel where it is 0.
  GreyView mask{};
};

/// Finds and describes the corners of an image whose pixels are in the stream's memory.
///
/// A descriptor has `bits / 8` bytes, for Metric::kHamming, and covers a square of 24 times the
/// keypoint's scale. The same image gives the same features in the same order, at any thread count.
///
/// Throws an InputError for an image of no pixels, over 2^27 pixels, or a side over 2^20.
/// Synchronises the stream once. Threads may call it at the same time, with a stream each.
TIEPOINT_API Features latch(GreyView image, const LatchOptions& options = {},
                            const Stream& stream = {});

/// What latch() gives for each image, in less time and with one synchronisation. Sizes may differ.
/// `masks` is empty, or has one for each image; where that has no pixels, the options' mask holds.
TIEPOINT_API std::vector<Features> latch_batch(std::span<const GreyView> images,
                                               std::span<const GreyView> masks = {},
                                               const LatchOptions& options = {},
                                               const Stream& stream = {});

/// A row of `bits / 8` bytes for each of the caller's keypoints, which are in the stream's memory.
/// They may lie anywhere: the blurred level that a window is read from repeats its edge pixels.
///
/// Throws an InputError as latch() does, and for a keypoint that is not finite or whose scale is
/// not positive. Synchronises the stream once.
TIEPOINT_API Buffer<std::uint8_t> describe_latch(GreyView image,
                                                 std::span<const Keypoint> keypoints,
                                                 int bits = 512, const Stream& stream = {});

}  // namespace tiepoint
