// A reconstruction as plain data. Everything refers to everything else by index; ids only
// tie it to COLMAP's files and databases.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tiepoint/camera.h"
#include "tiepoint/pose.h"

namespace tiepoint {

/// 8-bit sRGB.
using Color = std::array<std::uint8_t, 3>;

struct PosedImage {
  std::string name;  ///< The path below the photo folder, with forward slashes.
  std::uint32_t camera = 0;
  Pose cam_from_world;
  std::vector<Vec2f> keypoints;  ///< Pixels of the image as it is stored.
  std::uint32_t id = kNoId;
  /// The keypoints as they were read, if floats cannot hold them. One is written back for as long
  /// as it rounds to its entry in `keypoints`.
  std::vector<Vec2d> exact_keypoints{};
};

/// One sighting of a point.
struct Observation {
  std::uint32_t image = 0;
  std::uint32_t keypoint = 0;
};

/// The place on Earth from which a model's x, y and z are metres east, north and up.
struct Georeference {
  double latitude = 0;     ///< Degrees north, in WGS 84.
  double longitude = 0;    ///< Degrees east.
  double altitude = 0;     ///< Metres, from where the fixes count theirs; 0 if they have none.
  std::size_t fixes = 0;   ///< How many GPS fixes agree with the model.
  double median_miss = 0;  ///< Metres along the ground, from those to their cameras.
};

struct Model {
  std::vector<Camera> cameras;
  std::vector<PosedImage> images;

  // One entry a point.
  std::vector<Vec3d> points;
  std::vector<Color> colors;
  std::vector<float> errors;  ///< Mean reprojection error in pixels.

  /// The tracks of all points, end to end: point i has [track_starts[i], track_starts[i + 1]).
  std::vector<Observation> observations;
  std::vector<std::uint64_t> track_starts{0};

  /// Unless there is one for each point, the points are numbered from 1 when they are written.
  std::vector<std::uint64_t> point_ids{};
  /// To COLMAP each camera is a rig and each image a frame. These give the rig's id by the camera's
  /// and the frame's by the image's, where the two differ.
  std::map<std::uint32_t, std::uint32_t> rig_ids{};
  std::map<std::uint32_t, std::uint32_t> frame_ids{};
  /// COLMAP's files have no place for it.
  std::optional<Georeference> georeference{};

  [[nodiscard]] std::span<const Observation> track(std::size_t point) const {
    return std::span(observations)
        .subspan(track_starts[point], track_starts[point + 1] - track_starts[point]);
  }

  /// The mean reprojection error of all observations, in pixels; 0 if there are none.
  [[nodiscard]] double mean_error() const {
    double sum = 0;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      sum += errors[i] * static_cast<double>(track(i).size());
    }
    return observations.empty() ? 0 : sum / static_cast<double>(observations.size());
  }
};

}  // namespace tiepoint
