// From photos to features.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "io/coarse_colors.h"
#include "pipeline/line.h"
#include "pipeline/monitor.h"
#include "pipeline/photo_set.h"
#include "tiepoint/features.h"
#include "tiepoint/photo.h"

namespace tiepoint {

enum class FeatureKind : std::uint8_t { kSift, kLatch };

/// FeatureStage::fingerprint() covers each of these.
struct FeatureStageOptions {
  int max_features = 8192;
  int max_side = 0;  ///< A larger photo is scaled down to it first; 0 is no limit.
  // As for Masks. No keypoint lies where a pixel does not count.
  std::filesystem::path mask_folder{};
  std::filesystem::path common_mask{};
  FeatureKind kind = FeatureKind::kSift;
};

struct DecodedPhoto {
  std::uint32_t image = 0;
  Photo photo;  ///< Without pixels if it is skipped.
  Photo mask;
  CoarseColors colors{};  ///< Of the stored photo; see PhotoSet::keypoint_colors.
};

/// Two stations of an assembly line. Decoding takes many photos at once. Describing takes one, and
/// is parallel inside, so there is one pyramid in memory however many cores there are. A photo's
/// features depend on nothing but itself. One that cannot be used is skipped in the PhotoSet.
class FeatureStage {
 public:
  FeatureStage(PhotoSet& photos, FeatureStageOptions options, Device device, Monitor& monitor);

  /// The start of a line, which takes the images in the order of the list.
  Stations<void, DecodedPhoto> decoding(std::span<const std::uint32_t> images);

  /// That station's work on one image.
  DecodedPhoto decode(std::uint32_t image);

  /// A hash of all the files and options that an image's features depend on. Nothing if the image
  /// is skipped, as it is if one of those files cannot be read.
  std::optional<std::uint64_t> fingerprint(std::uint32_t image);

  /// On stream(), in pixels of the stored photo. For one thread at a time.
  Features describe(const DecodedPhoto& decoded);

  /// Fills the image's PhotoSet::keypoint_colors, if decoding gave colours. Keypoints are on the
  /// host. Threads may call it at once, for different images.
  void note_colors(const DecodedPhoto& decoded, std::span<const Keypoint> keypoints);

  [[nodiscard]] const Stream& stream() const { return stream_; }

 private:
  DecodedPhoto read_pixels(std::uint32_t image);
  Photo read_mask(std::uint32_t image, const PhotoAndAlpha& decoded);
  Features find_features(const DecodedPhoto& decoded);

  PhotoSet& photos_;
  FeatureStageOptions options_;
  Monitor& monitor_;
  Stream stream_;
  Masks masks_;
};

}  // namespace tiepoint
