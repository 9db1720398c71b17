// The poses of many cameras at once, each from bearings of known points.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/pose.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct AbsolutePoseProblem {
  std::uint32_t first = 0;  ///< With `count`, a range of the arrays that no other problem shares.
  std::uint32_t count = 0;
  float max_error = 0;    ///< Radians.
  std::uint64_t key = 0;  ///< Names the problem's random numbers.
};

struct AbsolutePose {
  Pose cam_from_world;
  std::uint32_t inlier_count = 0;  ///< 0 if no pose was found.
  /// The sum of min(error² / max_error², 1), or `count` without a pose. Lower is better.
  float score = 0;
};

struct AbsolutePoseOptions {
  /// Whatever this is, a pose must also have more inliers than chance would give it.
  std::uint32_t min_inliers = 6;
  std::uint32_t max_samples = 8192;  ///< Of three points, for one problem.
  float miss_probability = 1e-3F;    ///< Of never drawing a good sample, at which sampling stops.
  std::uint64_t seed = 0;
};

/// `bearings` have unit length; they, `points` and `is_inlier` are in the stream's memory. A result
/// depends on its own problem alone. Synchronises the stream.
std::vector<AbsolutePose> estimate_absolute_poses(std::span<const AbsolutePoseProblem> problems,
                                                  std::span<const Vec3f> bearings,
                                                  std::span<const Vec3d> points,
                                                  const AbsolutePoseOptions& options,
                                                  std::span<std::uint8_t> is_inlier,
                                                  const Stream& stream);

}  // namespace tiepoint
