// Photos of a made-up scene, with the cameras that took them: for trying Tiepoint, and for tests.
#pragma once

#include <cstdint>
#include <filesystem>

#include "tiepoint/model.h"

namespace tiepoint {

struct RenderOptions {
  int images = 12;  ///< Ten degrees apart on a walk around the scene; closer, past a full circle.
  int width = 640;
  int height = 480;
  std::uint64_t seed = 0;  ///< Scenes of different seeds have no texture in common.
  bool exif = true;        ///< Whether the photos state their focal length, to the millimetre.
};

/// Renders a sunlit stone courtyard into `folder`/0000.jpg, 0001.jpg, ... and returns the truth:
/// one SIMPLE_RADIAL camera and a pose for each photo, in metres with z up. It has no points.
///
/// The same options give the same bytes. Only photos that it rendered itself are ever replaced: if
/// another file has one of the names, it throws a FileError before it writes any.
TIEPOINT_API Model render_scene(const std::filesystem::path& folder,
                                const RenderOptions& options = {});

}  // namespace tiepoint
