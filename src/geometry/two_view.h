// Geometric verification of the matches of many image pairs at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiepoint/pose.h"
#include "tiepoint/stream.h"

namespace tiepoint {

struct TwoViewProblem {
  std::uint32_t first = 0;  ///< With `count`, a range of the matches that no other problem shares.
  std::uint32_t count = 0;
  float max_error = 0;  ///< Radians.
  /// Whether the bearings come from known or estimated intrinsics, so that a pose is wanted. It
  /// changes neither the inliers nor whether the pair is accepted.
  bool is_calibrated = false;
  std::uint64_t key = 0;  ///< Names the pair's random numbers.
};

struct TwoViewGeometry {
  std::uint32_t inlier_count = 0;  ///< 0 if the pair is rejected; then nothing else is set.
  /// Nearly `inlier_count` for a plane or a pure rotation; 0 if it would be below half of that.
  std::uint32_t homography_inlier_count = 0;
  /// secondᵀ · epipolar · first = 0. The essential matrix if `is_essential`; otherwise the matrix
  /// of rank two that fits the most matches, which also absorbs wrong intrinsics.
  Mat3d epipolar{};
  /// If radial distortion gains inliers, each view's λ in the division model: the point (x, y, 1)
  /// of a bearing stands for the ray (x, y, 1 + λ (x² + y²)). Otherwise zeros.
  Vec2f distortion{};

  // The rest is for calibrated pairs.
  /// The inliers that the pose explains, in front of both cameras or at infinity; 0 without a pose.
  std::uint32_t pose_inlier_count = 0;
  bool is_essential = false;  ///< Whether those are 80% of what the matrix of rank two fits.
  Pose second_from_first;     ///< With a baseline of length 1.
  float median_parallax = 0;  ///< Radians, over the pose's inliers.
};

struct TwoViewOptions {
  /// Whatever this is, a pair must also have more inliers than chance would give it.
  std::uint32_t min_inliers = 15;
  std::uint32_t max_samples = 4096;  ///< Of seven matches, for one pair.
  float miss_probability = 1e-3F;    ///< Of never drawing a good sample, at which sampling stops.
  std::uint64_t seed = 0;
  /// Whether matches count that fit `epipolar` only once radial distortion is allowed for.
  bool allow_distortion = true;
};

/// `first` and `second` are the unit bearings of the matches; they and `is_inlier` are in the
/// stream's memory. A result depends on its own problem alone. Synchronises the stream.
std::vector<TwoViewGeometry> verify_two_views(std::span<const TwoViewProblem> problems,
                                              std::span<const Vec3f> first,
                                              std::span<const Vec3f> second,
                                              const TwoViewOptions& options,
                                              std::span<std::uint8_t> is_inlier,
                                              const Stream& stream);

}  // namespace tiepoint
