#include "geometry/absolute_pose.h"

#include "compute/for_each.h"
#include "geometry/kernels.h"
#include "geometry/problem_ranges.h"
#include "geometry/ransac/batch.h"

namespace tiepoint {

std::vector<AbsolutePose> estimate_absolute_poses(std::span<const AbsolutePoseProblem> problems,
                                                  std::span<const Vec3f> bearings,
                                                  std::span<const Vec3d> points,
                                                  const AbsolutePoseOptions& options,
                                                  std::span<std::uint8_t> is_inlier,
                                                  const Stream& stream) {
  const auto ranges =
      to_device(checked_ranges(problems, bearings.size(), points.size(), is_inlier.size()), stream);
  CorrespondenceBuffer data(points.size(), stream);
  Buffer<Vec3d> anchors(problems.size(), stream);
  for_each(problems.size(),
           LayOutPoints{ranges.data(), points.data(), bearings.data(), data.view(), anchors.data()},
           stream);

  std::vector<RansacProblem<AbsolutePoseEstimator>> searches;
  searches.reserve(problems.size());
  for (const AbsolutePoseProblem& problem : problems) {
    searches.push_back(
        {problem.first, problem.count, problem.max_error, problem.key, options.min_inliers});
  }
  const auto found =
      run_ransac(searches, data.view(),
                 {options.max_samples, options.miss_probability, options.seed}, is_inlier, stream);

  const std::vector<Vec3d> origins = to_host(anchors);
  std::vector<AbsolutePose> poses(problems.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    poses[i].score = static_cast<float>(problems[i].count) - found[i].support;
    poses[i].inlier_count = found[i].inlier_count;
    if (found[i].inlier_count > 0) {
      poses[i].cam_from_world = to_pose(found[i].model) * Pose{{}, -origins[i]};
    }
  }
  return poses;
}

}  // namespace tiepoint
