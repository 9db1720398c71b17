#include "tiepoint/estimation.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "compute/for_each.h"
#include "core/fail.h"
#include "geometry/absolute_pose.h"
#include "geometry/kernels.h"
#include "geometry/ransac/batch.h"
#include "geometry/two_view.h"

namespace tiepoint {
namespace {

void check(const EstimationOptions& options) {
  if (!std::isfinite(options.max_error) || options.max_error <= 0) {
    fail("max_error must be a positive number of pixels, not {}", options.max_error);
  }
  if (std::isnan(options.confidence) || options.confidence <= 0 || options.confidence > 1) {
    fail("confidence must be above 0 and at most 1, not {}", options.confidence);
  }
  if (options.max_samples < 1) fail("max_samples must be at least 1, not {}", options.max_samples);
}

void check(const Camera& camera, std::string_view name) {
  if (static_cast<int>(camera.model) >= kCameraModels) {
    fail("{} has the unknown model {}", name, static_cast<int>(camera.model));
  }
  for (int i = 0; i < parameter_count(camera.model); ++i) {
    const double value = camera.parameters.at(i);
    if (!std::isfinite(value)) fail("parameter {} of {} must be finite, not {}", i, name, value);
    if (i < focal_count(camera.model) && value <= 0) {
      fail("the focal length of {} must be a positive number of pixels, not {}", name, value);
    }
  }
}

std::uint32_t checked_count(std::size_t count, std::string_view name, std::size_t other_count,
                            std::string_view other_name) {
  if (count != other_count) {
    fail("{} has {} elements but {} has {}; they must match one to one", name, count, other_name,
         other_count);
  }
  constexpr std::size_t kMostMatches = std::size_t{1} << 24U;  // What a float can count.
  if (count > kMostMatches) {
    fail("{} has {} elements, but the limit is {}; pass a subset", name, count, kMostMatches);
  }
  return static_cast<std::uint32_t>(count);
}

template <int N>
std::vector<Vector<double, N>> checked_on_host(std::span<const Vector<double, N>> values,
                                               std::string_view name, const Stream& stream) {
  auto host = to_host(values, stream);
  const auto bad = std::ranges::find_if_not(host, [](const Vector<double, N>& value) {
    return std::ranges::all_of(value.entries, [](double x) { return std::isfinite(x); });
  });
  if (bad != host.end()) {
    fail("{}[{}] is NaN or infinite; leave that match out", name, bad - host.begin());
  }
  return host;
}

Buffer<Vec3f> bearings_of(std::span<const Vec2d> pixels, const Camera& camera,
                          const Stream& stream) {
  Buffer<Vec3f> bearings(pixels.size(), stream);
  for_each(pixels.size(), PixelsToBearings{camera, pixels.data(), bearings.data()}, stream);
  return bearings;
}

/// The median of `value_of` over a few evenly spaced pixels.
template <class Function>
double typical(const std::vector<Vec2d>& pixels, Function value_of) {
  std::array<double, 63> probes{};
  for (std::size_t i = 0; i < probes.size(); ++i) {
    probes.at(i) = value_of(pixels[i * pixels.size() / probes.size()]);
  }
  std::ranges::nth_element(probes, probes.begin() + probes.size() / 2);
  return probes[probes.size() / 2];
}

/// A camera that looks at the pixels through so long a lens that angles are distances in pixels, to
/// within 2%. Pixels that lie wildly far from the rest do not count.
Camera long_lens_on(const std::vector<Vec2d>& pixels) {
  Camera camera{CameraModel::kSimplePinhole, 0, 0, {1}};
  if (pixels.empty()) return camera;
  const Vec2d centre{typical(pixels, [](const Vec2d& pixel) { return pixel[0]; }),
                     typical(pixels, [](const Vec2d& pixel) { return pixel[1]; })};
  const auto distance2 = [&](const Vec2d& pixel) { return squared_norm(pixel - centre); };
  const double wild2 = square(100) * typical(pixels, distance2);
  double radius2 = 0;
  for (const Vec2d& pixel : pixels) {
    if (wild2 == 0 || distance2(pixel) < wild2) radius2 = std::max(radius2, distance2(pixel));
  }
  camera.parameters = {radius2 > 0 ? 7 * std::sqrt(radius2) : 1, centre[0], centre[1]};
  return camera;
}

Mat3d calibration_of(const Camera& simple_pinhole) {
  const auto& p = simple_pinhole.parameters;
  return {p[0], 0, p[1], 0, p[0], p[2], 0, 0, 1};
}

SamplingOptions sampling_of(const EstimationOptions& options) {
  return {static_cast<std::uint32_t>(options.max_samples),
          static_cast<float>(1 - options.confidence), options.seed};
}

float max_angle(const EstimationOptions& options, double focal_length) {
  return static_cast<float>(std::clamp(options.max_error / focal_length, 1e-12, 1.0));
}

template <class Model>
void conclude(Estimate<Model>& estimate, std::uint32_t inlier_count, const Model& model) {
  if (inlier_count == 0) return;
  estimate.success = true;
  estimate.model = model;
  estimate.inlier_count = static_cast<int>(inlier_count);
}

/// Checked matches between two images, with a long lens on each.
struct ImagePair {
  std::uint32_t count;
  Camera first_lens, second_lens;

  ImagePair(std::span<const Vec2d> first, std::span<const Vec2d> second, const Stream& stream)
      : count(checked_count(first.size(), "first", second.size(), "second")),
        first_lens(long_lens_on(checked_on_host(first, "first", stream))),
        second_lens(long_lens_on(checked_on_host(second, "second", stream))) {}
};

template <class Estimator>
RansacResult<typename Estimator::Model> search(const Buffer<Vec3f>& first,
                                               const Buffer<Vec3f>& second, float max_error,
                                               const EstimationOptions& options,
                                               Buffer<std::uint8_t>& inliers) {
  const Stream& stream = inliers.stream();
  const auto count = static_cast<std::uint32_t>(first.size());
  const auto range = to_device(std::array{IndexRange{0, count}}, stream);
  CorrespondenceBuffer data(count, stream);
  for_each(1, LayOutBearings{range.data(), first.data(), second.data(), data.view()}, stream);
  return run_ransac<Estimator>({{0, count, max_error, 0, Estimator::kSampleSize + 1}}, data.view(),
                               sampling_of(options), inliers.span(), stream)[0];
}

}  // namespace

Estimate<Pose> estimate_relative_pose(std::span<const Vec2d> first, std::span<const Vec2d> second,
                                      const Camera& first_camera, const Camera& second_camera,
                                      const EstimationOptions& options, const Stream& stream) {
  check(options);
  check(first_camera, "first_camera");
  check(second_camera, "second_camera");
  const ImagePair pair(first, second, stream);
  Estimate<Pose> estimate{.inliers = {pair.count, stream}};
  const double focal_length = (first_camera.focal_length() + second_camera.focal_length()) / 2;
  const auto found = search<RelativePoseEstimator>(
      bearings_of(first, first_camera, stream), bearings_of(second, second_camera, stream),
      max_angle(options, focal_length), options, estimate.inliers);
  const Pose pose = to_pose(found.model);
  conclude(estimate, found.inlier_count, Pose{pose.rotation, normalized(pose.translation)});
  return estimate;
}

Estimate<Mat3d> estimate_fundamental(std::span<const Vec2d> first, std::span<const Vec2d> second,
                                     const EstimationOptions& options, const Stream& stream) {
  check(options);
  ImagePair pair(first, second, stream);
  // Sampson's error weighs a pixel of either image alike only if the two lenses are alike.
  const double focal_length =
      std::max(pair.first_lens.focal_length(), pair.second_lens.focal_length());
  pair.first_lens.parameters[0] = pair.second_lens.parameters[0] = focal_length;

  Estimate<Mat3d> estimate{.inliers = {pair.count, stream}};
  const SamplingOptions sampling = sampling_of(options);
  const TwoViewProblem problem{0, pair.count, max_angle(options, focal_length)};
  const TwoViewGeometry found =
      verify_two_views(std::span(&problem, 1), bearings_of(first, pair.first_lens, stream).span(),
                       bearings_of(second, pair.second_lens, stream).span(),
                       {FundamentalEstimator::kSampleSize + 1, sampling.max_samples,
                        sampling.miss_probability, sampling.seed, /*allow_distortion=*/false},
                       estimate.inliers.span(), stream)[0];
  // Rounding to single precision left a trace of a third singular value.
  const Vec3d epipole = left_null_vector(found.epipolar);
  const Mat3d singular = found.epipolar - epipole * (epipole.transposed() * found.epipolar);
  conclude(estimate, found.inlier_count,
           normalized(adjugate(calibration_of(pair.second_lens)).transposed() * singular *
                      adjugate(calibration_of(pair.first_lens))));
  return estimate;
}

Estimate<Mat3d> estimate_homography(std::span<const Vec2d> first, std::span<const Vec2d> second,
                                    const EstimationOptions& options, const Stream& stream) {
  check(options);
  const ImagePair pair(first, second, stream);
  Estimate<Mat3d> estimate{.inliers = {pair.count, stream}};
  const auto found = search<HomographyEstimator>(
      bearings_of(first, pair.first_lens, stream), bearings_of(second, pair.second_lens, stream),
      max_angle(options, pair.second_lens.focal_length()), options, estimate.inliers);
  conclude(estimate, found.inlier_count,
           normalized(calibration_of(pair.second_lens) * found.model.cast<double>() *
                      adjugate(calibration_of(pair.first_lens))));
  return estimate;
}

Estimate<Pose> estimate_absolute_pose(std::span<const Vec2d> pixels, std::span<const Vec3d> points,
                                      const Camera& camera, const EstimationOptions& options,
                                      const Stream& stream) {
  check(options);
  check(camera, "camera");
  const std::uint32_t count = checked_count(pixels.size(), "pixels", points.size(), "points");
  checked_on_host(pixels, "pixels", stream);
  checked_on_host(points, "points", stream);

  Estimate<Pose> estimate{.inliers = {count, stream}};
  const SamplingOptions sampling = sampling_of(options);
  const AbsolutePoseProblem problem{0, count, max_angle(options, camera.focal_length())};
  const AbsolutePose found = estimate_absolute_poses(
      std::span(&problem, 1), bearings_of(pixels, camera, stream).span(), points,
      {AbsolutePoseEstimator::kSampleSize + 1, sampling.max_samples, sampling.miss_probability,
       sampling.seed},
      estimate.inliers.span(), stream)[0];
  conclude(estimate, found.inlier_count, found.cam_from_world);
  return estimate;
}

}  // namespace tiepoint
