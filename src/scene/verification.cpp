#include "scene/verification.h"

#include <algorithm>
#include <vector>

#include "tiepoint/buffer.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

/// What stays at one pixel of two photos is stamped on them or fixed to the camera: a watermark, a
/// bonnet, a turntable's backdrop. It would join unrelated photos and bend their geometry. A true
/// match that does so has no parallax to offer. Only in duplicates do most keypoints stay.
void drop_stationary_matches(ImagePair& pair, const CaptureImage& first,
                             const CaptureImage& second) {
  constexpr float kLeastMotion =
      2;  // Pixels; or the keypoint's scale, as the background shifts it.
  const auto is_stationary = [&](const KeypointMatch& match) {
    return norm(first.keypoints[match[0]] - second.keypoints[match[1]]) <
           max(kLeastMotion, first.scales[match[0]]);
  };
  const std::size_t stationary = std::ranges::count_if(pair.matches, is_stationary);
  if (2 * stationary < min(first.keypoints.size(), second.keypoints.size())) {
    std::erase_if(pair.matches, is_stationary);
  }
}

TwoViewProblem problem_of(const ImagePair& pair, std::uint32_t first_match,
                          const std::array<const CaptureCamera*, 2>& cameras, double pixels) {
  double max_error = 0;
  for (const CaptureCamera* camera : cameras) {
    max_error += pixels * tolerance_scale(camera->guess) / camera->guess.focal_length() / 2;
  }
  return {.first = first_match,
          .count = static_cast<std::uint32_t>(pair.matches.size()),
          .max_error = static_cast<float>(max_error),
          .is_calibrated = cameras[0]->focal_is_known && cameras[1]->focal_is_known,
          .key = pair.matches.size()};  // Not the images' indices, which added photos shift.
}

}  // namespace

ImagePair sample_of(const ImagePair& pair) {
  ImagePair sample;
  sample.images = pair.images;
  const std::size_t count = min(pair.matches.size(), kSampledMatches);
  for (std::size_t i = 0; i < count; ++i) {
    sample.matches.push_back(pair.matches[i * pair.matches.size() / count]);
  }
  return sample;
}

void verify_pairs(std::span<ImagePair> pairs, std::span<const CaptureImage> images,
                  std::span<const CaptureCamera> cameras, const Stream& stream,
                  const VerificationOptions& options) {
  const auto camera_of = [&](std::uint32_t image) { return &cameras[images[image].camera]; };
  parallel_for(pairs.size(), [&](std::size_t i) {
    drop_stationary_matches(pairs[i], images[pairs[i].images[0]], images[pairs[i].images[1]]);
  });
  std::vector<TwoViewProblem> problems;
  std::uint32_t match_count = 0;
  for (const ImagePair& pair : pairs) {
    problems.push_back(problem_of(pair, match_count,
                                  {camera_of(pair.images[0]), camera_of(pair.images[1])},
                                  options.max_error));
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
  const auto geometries = verify_two_views(problems, bearings_on(0), bearings_on(1),
                                           {.min_inliers = options.min_inliers}, mask, stream);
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
