#include "mapper/focal_lengths.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "scene/verification.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMostPairs = 256;  // For each camera: the strongest.
constexpr double kGapNoise = 0.02;       // Of singular_gap2's root, in a good pair.
constexpr double kWidestZoom = 6;        // The search runs from the guess over this to times this.
constexpr int kZoomSteps = 100;          // To each side.
constexpr int kSweeps = 3;

/// ((σ₁² - σ₂²) / (σ₁² + σ₂²))² of a pair's matrix, were its focal lengths `zooms` times the
/// guesses.
double singular_gap2(Mat3d epipolar, const std::array<double, 2>& zooms) {
  for (int i = 0; i < 3; ++i) {
    epipolar(i, 2) /= zooms[0];
    epipolar(2, i) /= zooms[1];
  }
  const Mat3d gram = epipolar * epipolar.transposed();
  return 2 * squared_norm(gram) / square(squared_norm(epipolar)) - 1;
}

/// For each camera of unknown focal length, the pairs that can tell it.
std::vector<std::vector<const ImagePair*>> telling_pairs(const Capture& capture) {
  std::vector<std::vector<const ImagePair*>> pairs_of(capture.cameras.size());
  for (const ImagePair& pair : capture.pairs) {
    // The fundamental matrix of a plane is undetermined.
    if (pair.geometry.inlier_count == 0 || pair.is_planar()) continue;
    for (const std::uint32_t image : pair.images) {
      const std::uint32_t camera = capture.images[image].camera;
      auto& pairs = pairs_of[camera];
      if (capture.cameras[camera].focal_is_known) continue;
      if (pairs.empty() || pairs.back() != &pair) pairs.push_back(&pair);
    }
  }
  for (auto& pairs : pairs_of) {
    std::ranges::stable_sort(pairs, std::greater(),
                             [](const ImagePair* pair) { return pair->matches.size(); });
    pairs.resize(std::min(pairs.size(), kMostPairs));
  }
  return pairs_of;
}

/// The best zoom for one camera, with the others held at `zooms`.
double best_zoom(const Capture& capture, std::uint32_t camera,
                 const std::vector<const ImagePair*>& pairs, const std::vector<double>& zooms) {
  const auto zoom_at = [](auto step) {
    return std::pow(kWidestZoom, static_cast<double>(step) / kZoomSteps - 1);
  };
  std::vector<double> costs(2 * kZoomSteps + 1);
  parallel_for(costs.size(), [&](std::size_t step) {
    const double zoom = zoom_at(step);
    const auto zoom_of = [&](std::uint32_t image) {
      const std::uint32_t own = capture.images[image].camera;
      return own == camera ? zoom : zooms[own];
    };
    double cost = 0;
    double weights = 0;
    for (const ImagePair* pair : pairs) {
      const double gap2 = singular_gap2(pair->geometry.epipolar,
                                        {zoom_of(pair->images[0]), zoom_of(pair->images[1])});
      const auto weight = static_cast<double>(pair->matches.size());
      cost += weight * std::log1p(gap2 / square(kGapNoise));
      weights += weight;
    }
    // The pull towards the guess does not fade with the number of pairs, as their errors are alike.
    costs[step] = cost / weights + 0.25 * square(std::log(zoom));
  });
  return zoom_at(std::ranges::min_element(costs) - costs.begin());
}

/// Tries the strongest pairs at each angle of view, with all fisheyes that are unknown alike.
double best_fisheye_zoom(const Capture& capture, std::uint32_t camera,
                         const std::vector<const ImagePair*>& pairs, const Stream& stream) {
  constexpr std::size_t kEnoughPairs = 12;
  constexpr double kNarrowest = 0.35;  // Radians from the axis to a corner.
  constexpr double kStep = 1.08;
  constexpr int kSteps = 28;  // Up to 160°.
  const auto zoom_for = [](const Camera& guess, double corner) {
    return std::hypot(guess.width, guess.height) / 2 / corner / guess.focal_length();
  };
  std::vector<CaptureCamera> cameras = capture.cameras;
  std::pair<std::size_t, double> best{0, 1};  // Inliers, and their zoom.
  double corner = kNarrowest;
  for (int step = 0; step < kSteps; ++step, corner *= kStep) {
    std::vector<ImagePair> samples;
    for (const ImagePair* pair : std::span(pairs).first(min(pairs.size(), kEnoughPairs))) {
      samples.push_back(sample_of(*pair));
      for (const std::uint32_t image : pair->images) {
        const CaptureCamera& own = capture.camera_of(image);
        const bool is_tried = !own.focal_is_known && is_equidistant(own.guess.model);
        cameras[capture.images[image].camera] = {
            zoomed(own.guess, is_tried ? zoom_for(own.guess, corner) : 1), true};
      }
    }
    verify_pairs(samples, capture.images, cameras, stream, {.max_error = 1});
    std::size_t inliers = 0;
    for (const ImagePair& sample : samples) inliers += sample.geometry.pose_inlier_count;
    if (inliers > best.first) best = {inliers, zoom_for(capture.cameras[camera].guess, corner)};
  }
  return best.second;
}

}  // namespace

void measure_pairs(Capture& capture, const Stream& stream) {
  constexpr std::size_t kMostMeasured = 4 * kMostPairs;  // Many may turn out to be planar.
  std::vector<ImagePair*> pairs;
  pairs.reserve(capture.pairs.size());
  for (ImagePair& pair : capture.pairs) pairs.push_back(&pair);
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const ImagePair* pair) { return pair->matches.size(); });
  std::vector<std::size_t> counts(capture.cameras.size());
  std::vector<ImagePair*> measured;
  std::vector<ImagePair> samples;
  for (ImagePair* pair : pairs) {
    const auto is_wanted_by = [&](std::uint32_t image) {
      return !capture.camera_of(image).focal_is_known &&
             counts[capture.images[image].camera]++ < kMostMeasured;
    };
    if (std::ranges::none_of(pair->images, is_wanted_by)) continue;
    measured.push_back(pair);
    samples.push_back(sample_of(*pair));
  }
  verify_pairs(samples, capture.images, capture.cameras, stream);
  for (std::size_t i = 0; i < samples.size(); ++i) measured[i]->geometry = samples[i].geometry;
}

std::vector<Camera> calibrate_from_pairs(const Capture& capture, const Stream& stream) {
  auto pairs_of = telling_pairs(capture);
  std::vector<double> zooms(capture.cameras.size(), 1);
  for (std::uint32_t camera = 0; camera < zooms.size(); ++camera) {
    if (pairs_of[camera].empty() || !is_equidistant(capture.cameras[camera].guess.model)) continue;
    zooms[camera] = best_fisheye_zoom(capture, camera, pairs_of[camera], stream);
    pairs_of[camera].clear();
  }
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (std::uint32_t camera = 0; camera < zooms.size(); ++camera) {
      if (pairs_of[camera].empty()) continue;
      zooms[camera] = best_zoom(capture, camera, pairs_of[camera], zooms);
    }
  }
  std::vector<Camera> cameras;
  cameras.reserve(zooms.size());
  for (std::size_t i = 0; i < zooms.size(); ++i) {
    cameras.push_back(zoomed(capture.cameras[i].guess, zooms[i]));
  }
  return cameras;
}

}  // namespace tiepoint
