// The photos of a folder, and the cameras that took them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/monitor.h"
#include "scene/capture.h"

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

  /// Throws an InputError unless two photos or more have no fault.
  void require_two_photos() const;
};

/// Names the images and guesses their cameras from the files' headers. Photos share a camera if
/// their size and all that EXIF says of camera, lens and zoom are the same, which same-sized photos
/// without EXIF do. Nothing inside `out` is taken.
PhotoSet survey_photos(const std::filesystem::path& folder, const std::filesystem::path& out,
                       Monitor& monitor);

}  // namespace tiepoint
