// Robust estimation of two-view geometry and of a camera's pose, from matches with outliers.
//
// Element i of one array matches element i of the other. Arrays are in the stream's memory, and
// each call synchronises the stream. Arrays of different lengths, values that are not finite, and
// cameras or options that make no sense throw an InputError. Too few or too poor matches do not:
// they give an estimate that has not succeeded.
#pragma once

#include <cstdint>
#include <span>

#include "tiepoint/buffer.h"
#include "tiepoint/camera.h"
#include "tiepoint/pose.h"

namespace tiepoint {

struct EstimationOptions {
  /// The largest error of an inlier, in pixels. With a Camera, errors are angles, and this is
  /// divided by the focal length.
  double max_error = 4;
  double confidence = 0.9999;  ///< Sampling stops when a better model is this unlikely to be left.
  int max_samples = 100'000;
  std::uint64_t seed = 0;  ///< The same input, seed and device give the same bits.
};

template <class Model>
struct Estimate {
  /// Whether a model was found that has more inliers than chance would give it.
  bool success = false;
  Model model{};
  int inlier_count = 0;
  Buffer<std::uint8_t> inliers;  ///< 1 or 0 for each match; all 0 without success.
};

/// second_from_first, with a baseline of length 1. Inliers lie in front of both cameras or at
/// infinity, and their error is Sampson's. Needs at least 6 matches.
TIEPOINT_API Estimate<Pose> estimate_relative_pose(
    std::span<const Vec2d> first, std::span<const Vec2d> second, const Camera& first_camera,
    const Camera& second_camera, const EstimationOptions& options = {}, const Stream& stream = {});

/// F of rank 2 and norm 1, with (second, 1)ᵀ F (first, 1) = 0. The error is Sampson's. Needs at
/// least 8 matches.
TIEPOINT_API Estimate<Mat3d> estimate_fundamental(std::span<const Vec2d> first,
                                                  std::span<const Vec2d> second,
                                                  const EstimationOptions& options = {},
                                                  const Stream& stream = {});

/// H of norm 1, with H (first, 1) a positive multiple of (second, 1). The error is the distance in
/// the second image. Needs at least 5 matches.
TIEPOINT_API Estimate<Mat3d> estimate_homography(std::span<const Vec2d> first,
                                                 std::span<const Vec2d> second,
                                                 const EstimationOptions& options = {},
                                                 const Stream& stream = {});

/// cam_from_world, from the pixels at which the camera sees known points. Needs at least 4.
TIEPOINT_API Estimate<Pose> estimate_absolute_pose(std::span<const Vec2d> pixels,
                                                   std::span<const Vec3d> points,
                                                   const Camera& camera,
                                                   const EstimationOptions& options = {},
                                                   const Stream& stream = {});

}  // namespace tiepoint
