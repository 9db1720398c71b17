// Bundle adjustment, as a user of the factor-graph optimiser.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tiepoint/camera.h"
#include "tiepoint/pose.h"
#include "tiepoint/stream.h"

namespace tiepoint {

/// A point seen in a view.
struct BundleObservation {
  std::uint32_t view = 0;
  std::uint32_t point = 0;
  Vec2f pixel{};
  float weight = 1;  ///< Multiplies the residual, before the loss: one over its relative σ.
};

/// Which of a camera's parameters may move, and what pulls on them.
struct CameraFreedom {
  std::array<bool, kMaxCameraParameters> is_free{};
  /// Adds the residual (parameter - prior) × prior_weight.
  std::array<double, kMaxCameraParameters> prior{};
  std::array<double, kMaxCameraParameters> prior_weight{};
  bool wants_covariance = true;  ///< Where the options ask for them. Each costs a few solves.
};

/// Where a view's centre was measured to be, in the world.
struct PositionPrior {
  std::uint32_t view = 0;
  Vec3d position{};
  Vec3d weight{};  ///< One over σ, for each axis.
};

/// Host arrays, which are adjusted in place. The gauge need not be fixed, and anything that has no
/// observation stays as it is.
struct Bundle {
  std::span<Camera> cameras;
  std::span<const CameraFreedom> camera_freedom;

  // One entry a view.
  std::span<Pose> cam_from_world;
  std::span<const std::uint32_t> camera_of_view;
  std::span<const std::uint8_t> view_is_fixed;  ///< May be empty: none is.

  std::span<Vec3d> points;
  std::span<const BundleObservation> observations;  ///< Best sorted by point.
  std::span<const PositionPrior> position_priors{};
  bool points_are_fixed = false;
};

struct BundleOptions {
  int max_iterations = 20;
  double cost_tolerance = 1e-4;  ///< Stop when a step lowers the cost by less than this share.
  double loss_scale = 0;         ///< Of the Cauchy loss, in weighted pixels; 0 for least squares.
  bool wants_camera_covariances = false;
  /// Called on the calling thread after each iteration. It may throw, to abandon the adjustment.
  std::function<void()> on_iteration;
  double prior_loss_scale = 0;  ///< Of a Cauchy loss on position priors, in σ; 0 for least squares.
  /// Larger Jacobians, at about 128 bytes an observation, are recomputed in sections.
  std::size_t most_stored_bytes = std::size_t{1} << 30U;
};

struct BundleSummary {
  bool succeeded = false;  ///< If not, the bundle is as it was.
  int iterations = 0;
  double initial_cost = 0;
  double final_cost = 0;
  /// If wanted: the marginal covariance of each camera's parameters at the solution, for weighted
  /// residuals of unit variance. Rows and columns of fixed parameters are zero.
  std::vector<Matrix<double, kMaxCameraParameters, kMaxCameraParameters>> camera_covariances;
  bool converged = false;  ///< Before the iterations ran out.
};

/// A point behind a camera that is no fisheye counts as its mirror image. A small bundle is
/// adjusted on the CPU, whatever the stream.
BundleSummary adjust_bundle(const Bundle& bundle, const BundleOptions& options,
                            const Stream& stream);

}  // namespace tiepoint
