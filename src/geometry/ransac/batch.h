// The host's side of a batch of RANSAC problems.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "geometry/ransac/epipolar_estimators.h"
#include "geometry/ransac/projection_estimators.h"
#include "geometry/ransac/ransac.h"
#include "geometry/ransac/relative_pose_estimator.h"
#include "tiepoint/buffer.h"
#include "tiepoint/pose.h"

namespace tiepoint {

/// Owns the memory of Correspondences.
class CorrespondenceBuffer {
 public:
  CorrespondenceBuffer(std::size_t count, const Stream& stream) : coordinates_(6 * count, stream) {}

  [[nodiscard]] Correspondences view() {
    const std::size_t count = coordinates_.size() / 6;
    return {coordinates_.data(), count, static_cast<std::uint32_t>(count)};
  }

 private:
  Buffer<float> coordinates_;
};

template <class Estimator>
using RansacProblems = std::vector<RansacProblem<Estimator>>;
template <class Estimator>
using RansacResults = std::vector<RansacResult<typename Estimator::Model>>;

/// Solves the problems, and writes their ranges of `is_inlier`. Synchronises the stream. The
/// source file of each estimator instantiates it.
template <class Estimator>
RansacResults<Estimator> run_ransac(const RansacProblems<Estimator>& problems,
                                    const Correspondences& data, const SamplingOptions& options,
                                    std::span<std::uint8_t> is_inlier, const Stream& stream);

inline Pose to_pose(const Affine<float>& model) {
  return {Rotation::from_matrix(model.linear.cast<double>()), model.offset.cast<double>()};
}

}  // namespace tiepoint
