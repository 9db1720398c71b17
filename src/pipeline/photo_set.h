// The photos of a folder, and the cameras that took them.
#pragma once

#include <array>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "io/masks.h"
#include "pipeline/monitor.h"
#include "scene/capture.h"
#include "tiepoint/steps.h"

namespace tiepoint {

struct PhotoSet {
  std::filesystem::path folder;
  Capture capture;
  /// For each image of the capture, why it cannot be read; empty while nothing is known against it.
  std::vector<std::string> faults;
  std::vector<int> orientations{};   ///< EXIF's, for each image that was surveyed.
  std::set<std::size_t> mirrored{};  ///< The images whose pixels are flipped as they are decoded.
  /// Where this has an entry for each image, FeatureStage notes there the colours of the keypoints
  /// that it finds, if it has them at hand. That spares map_and_paint reading the photo again.
  std::vector<std::vector<Color>> keypoint_colors{};
  std::filesystem::path video{};  ///< If the photos are its frames: what messages call the folder.

  [[nodiscard]] std::filesystem::path path(std::size_t image) const {
    return folder / capture.images[image].name;
  }

  /// Records and announces a fault. Threads may call it at once, for different images.
  void skip(std::size_t image, std::string fault, Monitor& monitor);

  /// Skips an image whose size is not the camera's.
  void require_size(std::size_t image, const std::array<int, 2>& size, const Camera& camera,
                    Monitor& monitor);

  /// Throws an InputError unless two photos or more have no fault.
  void require_two_photos() const;
};

/// ReconstructOptions::camera; nothing for "auto".
std::optional<CameraOptions> parse_camera(std::string_view text);

/// Guesses the named photos' cameras and locations from the files' headers.
PhotoSet survey_photos(const std::filesystem::path& folder, std::vector<std::string> names,
                       const CameraOptions& cameras, Monitor& monitor);

/// The same for all photos in the folder but masks and those inside `out`, of which there must be
/// two. Unless cameras are `asked` for, the mapper may choose their model.
PhotoSet survey_photos(const std::filesystem::path& folder, const std::filesystem::path& out,
                       const Masks& masks, const std::optional<CameraOptions>& asked,
                       Monitor& monitor);

}  // namespace tiepoint
