// Photos of a made-up scene, with the cameras that took them: for trying Tiepoint, and for tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "tiepoint/model.h"

namespace tiepoint {

struct RenderOptions {
  int images = 12;  ///< Up to a million.
  int width = 640;
  int height = 480;
  std::uint64_t seed = 0;  ///< Scenes of different seeds have no texture in common.
  bool exif = true;        ///< Whether the photos state their focal length, to the millimetre.
  /// "courtyard": a walk around a monument, in steps of ten degrees; closer, past a full circle.
  /// "grid": a drone's survey of open land, with 75% forward and 60% side overlap.
  /// "loop": an oblique flight round a ring, in which four to eight photos in a row show each
  /// place. The last two grow with the number of images.
  std::string capture = "courtyard";
  std::string device = "auto";  ///< As for choose_device. The courtyard is always the CPU's work.
};

/// Renders photos into `folder`/0000.jpg, 0001.jpg, ..., with more digits past 10,000, and returns
/// the truth: one SIMPLE_RADIAL camera and a pose for each photo, in metres with z up. It has no
/// points.
///
/// The same options give the same bytes on one device. Only photos that it rendered itself are ever
/// replaced: if another file has one of the names, it throws a FileError before it writes any.
TIEPOINT_API Model render_scene(const std::filesystem::path& folder,
                                const RenderOptions& options = {});

}  // namespace tiepoint
