// COLMAP's database of features and matches, as versions 3.8 to 4.2 and hloc write it.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "io/sqlite.h"
#include "scene/capture.h"
#include "tiepoint/features.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// A pair's key in the tables is this times the lower image id, plus the higher.
inline constexpr std::int64_t kPairKeyBase = 2147483647;

inline std::int64_t pair_key(const Capture& capture, const ImageIds& images) {
  return kPairKeyBase * capture.images[images[0]].id + capture.images[images[1]].id;
}

/// What COLMAP calls a pair's configuration.
enum class PairKind : std::uint8_t {
  kUndefined = 0,
  kCalibrated = 2,
  kUncalibrated = 3,
  kWatermark = 7
};

/// Changes nothing. What is malformed throws an InputError that names its image or pair. Pairs are
/// given and returned as indices into a capture whose images rise by id, the lower first.
class DatabaseReader {
 public:
  explicit DatabaseReader(const Sqlite& file) : file_(file) {}

  /// All cameras and images by rising id, without keypoints or pairs.
  [[nodiscard]] Capture read_images() const;

  /// Throws if a rig has several sensors, whose bond a model would lose.
  void refuse_rigs() const;

  /// Throws if any of these images, which are about to get features, has matches of earlier ones.
  void refuse_stale_matches(const Capture& featureless) const;

  /// Gives the model the ids that its rigs and frames have here.
  void read_frame_ids(Model& model) const;

  [[nodiscard]] bool has_keypoints(const CaptureImage& image) const;
  /// Those that have no scale get 0.
  void read_keypoints(CaptureImage& image) const;
  /// One for each keypoint. Throws if there are none, or if they are not SIFT's.
  [[nodiscard]] std::vector<std::uint8_t> read_descriptors(const CaptureImage& image) const;

  /// How many inliers each pair has that has been verified, with or without success.
  [[nodiscard]] std::map<ImageIds, std::uint32_t> count_inliers(const Capture& capture) const;
  /// A pair's matches before verification, if it has been matched.
  [[nodiscard]] std::optional<std::vector<KeypointMatch>> read_candidates(
      const Capture& capture, const ImageIds& images) const;
  /// The pairs of the capture's images that have so many inliers, without their geometry, in the
  /// order of the second image and then the first.
  [[nodiscard]] std::vector<ImagePair> read_pairs(const Capture& capture, std::size_t min_inliers,
                                                  bool takes_watermarks) const;

 private:
  void read_locations(Capture& capture) const;
  [[nodiscard]] std::vector<KeypointMatch> matches_of(const Sqlite::Rows& row,
                                                      const Capture& capture,
                                                      const ImageIds& images) const;

  const Sqlite& file_;
};

/// Only adds rows, in the layout that it finds. An empty file gets one that all versions open.
/// What has not been saved is undone, however the process ends.
class DatabaseWriter {
 public:
  explicit DatabaseWriter(Sqlite& file);

  // These set the id.
  void add_camera(CaptureCamera& camera);
  void add_image(CaptureImage& image, std::uint32_t camera_id);

  /// Descriptors that have outlived the image's keypoints are replaced.
  void add_features(const CaptureImage& image, std::span<const Keypoint> keypoints,
                    std::span<const std::uint8_t> descriptors);
  /// `candidates` are its matches before verification.
  void add_pair(const Capture& capture, const ImagePair& pair,
                std::span<const KeypointMatch> candidates);

  void save();
  /// Saves about once a second, which makes the cost of reaching the disk small.
  void save_if_due();

 private:
  void begin();
  void add_frame(std::uint32_t image_id, std::uint32_t camera_id);
  void add_location(const CaptureImage& image, std::uint32_t camera_id);

  Sqlite& file_;
  bool has_frames_ = false;
  bool has_descriptor_types_ = false;
  bool has_pair_poses_ = false;
  std::chrono::steady_clock::time_point last_save_ = std::chrono::steady_clock::now();
};

}  // namespace tiepoint
