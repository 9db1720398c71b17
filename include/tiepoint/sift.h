// SIFT keypoints with RootSIFT descriptors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/features.h"
#include "tiepoint/image.h"
#include "tiepoint/stream.h"

namespace tiepoint {

inline constexpr int kSiftDescriptorBytes = 128;

struct SiftOptions {
  /// Whether the search starts on an image of twice the size, which finds finer keypoints for four
  /// times the work.
  enum class Doubling : std::uint8_t {
    kAuto,  ///< Where too few pixels are unmasked to be likely to yield max_features.
    kAlways,
    kNever
  };

  /// The most that are returned. Where the image has more, strong and well-spread ones are kept.
  int max_features = 8192;
  Doubling doubling = Doubling::kAuto;
  /// Optional: of the image's size, in the same memory. No keypoint lies on a pixel where it is 0.
  GreyView mask{};
};

/// Finds and describes the keypoints of an image whose pixels are in the stream's memory.
///
/// A descriptor covers a square of 12 times the keypoint's scale. Its 128 bytes are RootSIFT of
/// length 512, in COLMAP's order. A point with several strong orientations gives one feature for
/// each. The same image gives the same features in the same order, at any thread count.
///
/// Throws an InputError for an image of no pixels, over 2^27 pixels, or a side over 2^20.
/// Synchronises the stream once, and once more if a mask decides the doubling. Threads may call it
/// at the same time, with a stream each.
TIEPOINT_API Features sift(GreyView image, const SiftOptions& options = {},
                           const Stream& stream = {});

/// What sift() gives for each image, in less time and with one synchronisation, besides those for
/// masks. Sizes may differ.
/// `masks` is empty, or has one for each image; where that has no pixels, the options' mask holds.
TIEPOINT_API std::vector<Features> sift_batch(std::span<const GreyView> images,
                                              std::span<const GreyView> masks = {},
                                              const SiftOptions& options = {},
                                              const Stream& stream = {});

}  // namespace tiepoint
