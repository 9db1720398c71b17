// The photos of a folder, and the cameras that took them.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/monitor.h"
#include "scene/capture.h"
#include "tiepoint/steps.h"

namespace tiepoint {

struct PhotoSet {
  std::filesystem::path folder;
  Capture capture;
  /// For each image of the capture, why it cannot be read; empty while nothing is known against it.
  std::vector<std::string> faults;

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

/// Guesses the named photos' cameras and locations from the files' headers.
PhotoSet survey_photos(const std::filesystem::path& folder, std::vector<std::string> names,
                       const CameraOptions& cameras, Monitor& monitor);

/// The same for all photos in the folder but those inside `out`, of which there must be two.
PhotoSet survey_photos(const std::filesystem::path& folder, const std::filesystem::path& out,
                       Monitor& monitor);

}  // namespace tiepoint
