// Turning cameras and their photos into pinhole ones with a central principal point.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tiepoint/model.h"
#include "tiepoint/photo.h"

namespace tiepoint {

/// How much of the view an undistorted image holds. The names are COLMAP's.
struct Framing {
  /// From 0, the largest frame that the photo fills, to 1, the smallest that holds all of it.
  double blank_pixels = 0;
  /// Bounds on each side, as a share of the photo's.
  double min_scale = 0.2;
  double max_scale = 2;
  int max_image_size = 0;  ///< A longer side is scaled down to this. 0 or less is no limit.
  /// The part of the photo to keep, as shares of its sides: left, top, right, bottom. Only with a
  /// part is the principal point off the centre.
  std::array<double, 4> region{0, 0, 1, 1};
};

/// The PINHOLE camera that stands in for `camera`, with its id. It keeps the focal length, unless
/// it is scaled down: by max_image_size, or so that a fisheye gives no more pixels than it took.
TIEPOINT_API Camera undistort_camera(const Camera& camera, const Framing& framing = {});

/// The same for each camera, with the keypoints moved and the errors measured again.
TIEPOINT_API Model undistort_model(Model model, const Framing& framing = {});

/// What the PINHOLE camera `to` sees of a photo that `from` took. The rest is black.
TIEPOINT_API Photo undistort_photo(const Photo& photo, const Camera& from, const Camera& to);

struct UndistortOptions {
  Framing framing;
  int jpeg_quality = 95;  ///< From 1 to 100.
  int threads = 0;        ///< At most so many CPU threads work; 0 is one for each core.
  /// If any are given, only these images are written; the model stays whole, as in COLMAP.
  std::vector<std::string> image_names;
  int patch_match_sources = 20;  ///< How many images stereo/patch-match.cfg asks for, for each.
  /// Called on the calling thread. If it throws, the work stops and nothing is written.
  std::function<void(std::size_t done, std::size_t total)> on_progress;
};

/// Writes what COLMAP's image_undistorter does: `out`/images, the model in `out`/sparse, and
/// `out`/stereo for dense reconstruction. Returns that model. No file is replaced before all are
/// written, and the photos never are. An image whose name leads out of its folder is an InputError.
TIEPOINT_API Model undistort(const Model& model, const std::filesystem::path& photos,
                             const std::filesystem::path& out,
                             const UndistortOptions& options = {});

}  // namespace tiepoint
