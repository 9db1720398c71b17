#include "scene/verification.h"

#include <vector>

#include "compute/threads.h"
#include "geometry/lens.h"
#include "tiepoint/buffer.h"

namespace tiepoint {
namespace {

constexpr double kMaxErrorPixels = 4;

TwoViewProblem problem_of(const ImagePair& pair, std::uint32_t first_match,
                          const std::array<const CaptureCamera*, 2>& cameras) {
  double max_error = 0;
  for (const CaptureCamera* camera : cameras) {
    max_error +=
        kMaxErrorPixels * tolerance_scale(camera->guess) / camera->guess.focal_length() / 2;
  }
  return {.first = first_match,
          .count = static_cast<std::uint32_t>(pair.matches.size()),
          .max_error = static_cast<float>(max_error),
          .is_calibrated = cameras[0]->focal_is_known && cameras[1]->focal_is_known,
          .key = std::uint64_t{pair.images[0]} << 32U | pair.images[1]};
}

}  // namespace

void verify_pairs(std::span<ImagePair> pairs, std::span<const CaptureImage> images,
                  std::span<const CaptureCamera> cameras, const Stream& stream) {
  const auto camera_of = [&](std::uint32_t image) { return &cameras[images[image].camera]; };
  std::vector<TwoViewProblem> problems;
  std::uint32_t match_count = 0;
  for (const ImagePair& pair : pairs) {
    problems.push_back(
        problem_of(pair, match_count, {camera_of(pair.images[0]), camera_of(pair.images[1])}));
    match_count += problems.back().count;
  }

  const auto bearings_on = [&](int side) {
    std::vector<Vec3f> bearings(match_count);
    parallel_for(pairs.size(), [&](std::size_t i) {
      const std::uint32_t image = pairs[i].images[side];
      const Camera& camera = camera_of(image)->guess;
      Vec3f* next = bearings.data() + problems[i].first;
      for (const KeypointMatch& match : pairs[i].matches) {
        *next++ =
            bearing(camera, images[image].keypoints[match[side]].cast<double>()).cast<float>();
      }
    });
    return to_device(bearings, stream);
  };
  Buffer<std::uint8_t> mask(match_count, stream);
  const auto geometries =
      verify_two_views(problems, bearings_on(0), bearings_on(1), {}, mask, stream);
  const auto is_inlier = to_host(mask);

  parallel_for(pairs.size(), [&](std::size_t i) {
    std::vector<KeypointMatch> inliers;
    inliers.reserve(geometries[i].inlier_count);
    for (std::uint32_t match = 0; inliers.size() < geometries[i].inlier_count; ++match) {
      if (is_inlier[problems[i].first + match] != 0) inliers.push_back(pairs[i].matches[match]);
    }
    pairs[i].matches = std::move(inliers);
    pairs[i].geometry = geometries[i];
  });
}

}  // namespace tiepoint
