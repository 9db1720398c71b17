#include "geometry/two_view.h"

#include <algorithm>
#include <cmath>

#include "compute/for_each.h"
#include "geometry/kernels.h"
#include "geometry/problem_ranges.h"
#include "geometry/ransac/batch.h"

namespace tiepoint {
namespace {

constexpr std::uint32_t kEpipoleSamples = 1024;  // Finds 8% of the matches off a plane.
constexpr std::uint32_t kPoseSamples = 256;      // Finds half of the inliers.

/// The stages that all pairs go through together: the free epipolar matrix that decides on the
/// inliers, a dominant plane that may have misled it, distortion that may have cost it
/// matches, and the pose among the inliers.
class Verification {
 public:
  Verification(std::span<const TwoViewProblem> problems, const Correspondences& matches,
               const TwoViewOptions& options, std::span<std::uint8_t> is_inlier,
               const Stream& stream)
      : problems_(problems),
        matches_(matches),
        options_(options),
        is_inlier_(is_inlier),
        stream_(stream),
        selection_(matches.count, stream),
        scratch_mask_(matches.count, stream),
        geometries_(problems.size()) {}

  std::vector<TwoViewGeometry> run() && {
    find_epipolar_matrices();
    find_planes();
    complete_planes();
    record_inliers();
    if (options_.allow_distortion) regain_distorted_matches();
    find_poses();
    return std::move(geometries_);
  }

 private:
  template <class Estimator>
  [[nodiscard]] RansacProblem<Estimator> search_of(std::size_t pair) const {
    const TwoViewProblem& problem = problems_[pair];
    return {problem.first, problem.count, problem.max_error, problem.key, options_.min_inliers};
  }

  /// The search among `count` selected matches of a pair that is already known to be related.
  template <class Estimator>
  [[nodiscard]] RansacProblem<Estimator> search_in_selection(std::size_t pair,
                                                             std::uint32_t count) const {
    const TwoViewProblem& problem = problems_[pair];
    return {problem.first, count, problem.max_error, problem.key, Estimator::kSampleSize, false};
  }

  [[nodiscard]] SamplingOptions sampling(std::uint32_t max_samples) const {
    return {max_samples, options_.miss_probability, options_.seed};
  }

  /// Whether a model with so many inliers explains a pair about as well as its free matrix.
  [[nodiscard]] bool explains(std::uint32_t count, std::size_t pair) const {
    return count >= 0.8 * matrices_[pair].inlier_count;
  }

  [[nodiscard]] Buffer<IndexRange> ranges_of(const std::vector<std::size_t>& pairs) const {
    std::vector<IndexRange> ranges;
    ranges.reserve(pairs.size());
    for (const std::size_t pair : pairs) {
      ranges.push_back({problems_[pair].first, problems_[pair].count});
    }
    return to_device(ranges, stream_);
  }

  void select(const std::vector<std::size_t>& pairs, const std::uint8_t* mask,
              std::uint8_t wanted) {
    const auto ranges = ranges_of(pairs);
    for_each(pairs.size(),
             SelectCorrespondences{ranges.data(), matches_, mask, wanted, selection_.view()},
             stream_);
  }

  void find_epipolar_matrices() {
    std::vector<RansacProblem<FundamentalEstimator>> searches(problems_.size());
    for (std::size_t i = 0; i < searches.size(); ++i) {
      searches[i] = search_of<FundamentalEstimator>(i);
    }
    matrices_ = run_ransac(searches, matches_, sampling(options_.max_samples), is_inlier_, stream_);
  }

  void find_planes() {
    std::vector<RansacProblem<HomographyEstimator>> searches(problems_.size());
    for (std::size_t i = 0; i < searches.size(); ++i) {
      searches[i] = search_of<HomographyEstimator>(i);
      searches[i].min_inliers = std::max(options_.min_inliers, matrices_[i].inlier_count / 2);
    }
    planes_ = run_ransac(searches, matches_, sampling(divide_up(options_.max_samples, 4)),
                         scratch_mask_.span(), stream_);
  }

  /// Gives each pair that has a plane the best matrix that agrees with it, unless its own is
  /// better.
  void complete_planes() {
    std::vector<std::size_t> pairs;
    std::vector<RansacProblem<EpipoleEstimator>> searches;
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (planes_[i].inlier_count == 0) continue;
      pairs.push_back(i);
      searches.push_back(
          search_in_selection<EpipoleEstimator>(i, problems_[i].count - planes_[i].inlier_count));
      searches.back().estimator.homography = planes_[i].model;
    }
    select(pairs, scratch_mask_.data(), 0);
    const auto epipoles = run_ransac(searches, selection_.view(), sampling(kEpipoleSamples),
                                     scratch_mask_.span(), stream_);

    std::vector<std::size_t> doubtful;
    std::vector<RansacProblem<FundamentalEstimator>> rivals;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const RansacResult<Mat3f>& plane = planes_[pairs[i]];
      const RansacResult<Mat3f>& matrix = matrices_[pairs[i]];
      if (plane.inlier_count + epipoles[i].inlier_count <= matrix.inlier_count) continue;
      auto rival = search_of<FundamentalEstimator>(pairs[i]);
      rival.must_be_significant = false;  // The plane is.
      rival.add_start(EpipoleEstimator::fundamental(epipoles[i].inlier_count > 0
                                                        ? epipoles[i].model
                                                        : Affine<float>{plane.model, {1, 0, 0}}));
      if (matrix.inlier_count > 0) rival.add_start(matrix.model);
      doubtful.push_back(pairs[i]);
      rivals.push_back(rival);
    }
    const auto winners = run_ransac(rivals, matches_, sampling(0), is_inlier_, stream_);
    for (std::size_t i = 0; i < doubtful.size(); ++i) matrices_[doubtful[i]] = winners[i];
  }

  void record_inliers() {
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (matrices_[i].inlier_count == 0) continue;
      geometries_[i].inlier_count = matrices_[i].inlier_count;
      geometries_[i].homography_inlier_count = planes_[i].inlier_count;
      geometries_[i].epipolar = normalized(matrices_[i].model.cast<double>());
    }
  }

  void regain_distorted_matches() {
    constexpr std::uint32_t kFewestInliers = 50;  // With fewer, two more unknowns fit outliers.
    std::vector<std::size_t> pairs;
    std::vector<RansacProblem<DistortionEstimator>> searches;
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      const std::uint32_t inliers = matrices_[i].inlier_count;
      if (inliers < kFewestInliers) continue;
      pairs.push_back(i);
      auto& search = searches.emplace_back(search_of<DistortionEstimator>(i));
      search.min_inliers = inliers + 4 + inliers / 200;  // More than they gain by chance.
      search.must_be_significant = false;
      search.add_start({matrices_[i].model, {}});
    }
    const auto found = run_ransac(searches, matches_, sampling(0), scratch_mask_.span(), stream_);
    std::vector<std::size_t> distorted;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (found[i].inlier_count == 0) continue;
      distorted.push_back(pairs[i]);
      geometries_[pairs[i]].inlier_count = found[i].inlier_count;
      geometries_[pairs[i]].distortion = found[i].model.offset.block<2, 1>(0, 0);
    }
    const auto ranges = ranges_of(distorted);
    for_each(distorted.size(), CopyMasks{ranges.data(), scratch_mask_.data(), is_inlier_.data()},
             stream_);
  }

  [[nodiscard]] RansacProblem<RelativePoseEstimator> pose_search_of(std::size_t pair) const {
    auto search = search_in_selection<RelativePoseEstimator>(pair, geometries_[pair].inlier_count);
    if (explains(planes_[pair].inlier_count, pair)) {
      // If the camera only turned, the homography is that rotation, and five points fix no pose.
      const Mat3f& homography = planes_[pair].model;
      const Mat3f scaled = homography / std::cbrt(determinant(homography));
      search.add_start({Rotation3<float>::from_matrix(scaled).matrix(), {1, 0, 0}});
    }
    return search;
  }

  void find_poses() {
    std::vector<std::size_t> pairs;
    std::vector<RansacProblem<RelativePoseEstimator>> searches;
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (!problems_[i].is_calibrated || geometries_[i].inlier_count == 0) continue;
      pairs.push_back(i);
      searches.push_back(pose_search_of(i));
    }
    if (pairs.empty()) return;
    select(pairs, is_inlier_.data(), 1);
    const auto poses = run_ransac(searches, selection_.view(), sampling(kPoseSamples),
                                  scratch_mask_.span(), stream_);

    std::vector<PosedRange> posed(pairs.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      posed[i] = {
          {searches[i].first, searches[i].count}, poses[i].inlier_count, poses[i].model.linear};
    }
    const std::vector<float> parallaxes = median_parallaxes(posed);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (poses[i].inlier_count == 0) continue;
      TwoViewGeometry& geometry = geometries_[pairs[i]];
      const Pose pose = to_pose(poses[i].model);
      geometry.pose_inlier_count = poses[i].inlier_count;
      geometry.is_essential = explains(poses[i].inlier_count, pairs[i]);
      geometry.second_from_first = {pose.rotation, normalized(pose.translation)};
      geometry.median_parallax = parallaxes[i];
      if (geometry.is_essential) {
        geometry.epipolar = cross_matrix(pose.translation) * pose.rotation.matrix();
      }
    }
  }

  std::vector<float> median_parallaxes(const std::vector<PosedRange>& pairs) {
    const auto on_device = to_device(pairs, stream_);
    Buffer<float> chords(matches_.count, stream_);
    Buffer<float> medians(pairs.size(), stream_);
    for_each(pairs.size(),
             MedianParallax{on_device.data(), selection_.view(), scratch_mask_.data(),
                            chords.data(), medians.data()},
             stream_);
    return to_host(medians);
  }

  std::span<const TwoViewProblem> problems_;
  Correspondences matches_;
  TwoViewOptions options_;
  std::span<std::uint8_t> is_inlier_;
  Stream stream_;
  CorrespondenceBuffer selection_;
  Buffer<std::uint8_t> scratch_mask_;
  std::vector<RansacResult<Mat3f>> matrices_, planes_;
  std::vector<TwoViewGeometry> geometries_;
};

}  // namespace

std::vector<TwoViewGeometry> verify_two_views(std::span<const TwoViewProblem> problems,
                                              std::span<const Vec3f> first,
                                              std::span<const Vec3f> second,
                                              const TwoViewOptions& options,
                                              std::span<std::uint8_t> is_inlier,
                                              const Stream& stream) {
  const auto ranges =
      to_device(checked_ranges(problems, first.size(), second.size(), is_inlier.size()), stream);
  CorrespondenceBuffer matches(first.size(), stream);
  for_each(problems.size(),
           LayOutBearings{ranges.data(), first.data(), second.data(), matches.view()}, stream);
  return Verification(problems, matches.view(), options, is_inlier, stream).run();
}

}  // namespace tiepoint
