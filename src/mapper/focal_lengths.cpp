#include "mapper/focal_lengths.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "mapper/fitting.h"
#include "mapper/pure_rotation.h"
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
  constexpr int kSteps = 32;  // Up to 220°: a round picture leaves the corners far outside.
  const auto zoom_for = [](const Camera& guess, double corner) {
    return std::hypot(guess.width, guess.height) / 2 / corner / guess.focal_length();
  };
  const auto tried = std::span(pairs).first(min(pairs.size(), kEnoughPairs));
  std::vector<Camera> cameras;
  cameras.reserve(capture.cameras.size());
  for (const CaptureCamera& each : capture.cameras) cameras.push_back(each.guess);
  std::pair<std::size_t, double> best{0, 1};  // Inliers, and their zoom.
  double corner = kNarrowest;
  for (int step = 0; step < kSteps; ++step, corner *= kStep) {
    for (const ImagePair* pair : tried) {
      for (const std::uint32_t image : pair->images) {
        const CaptureCamera& own = capture.camera_of(image);
        if (own.focal_is_known || !is_equidistant(own.guess.model)) continue;
        cameras[capture.images[image].camera] = zoomed(own.guess, zoom_for(own.guess, corner));
      }
    }
    const std::size_t inliers = count_posed_matches(capture, tried, cameras, stream);
    if (inliers > best.first) best = {inliers, zoom_for(capture.cameras[camera].guess, corner)};
  }
  return best.second;
}

/// A camera that never moved has only planar pairs, and those tell its focal length another way.
std::optional<double> zoom_if_it_only_turns(const Capture& capture, std::uint32_t camera,
                                            std::size_t telling_count) {
  constexpr std::size_t kEnoughPairs = 12;
  std::vector<const ImagePair*> planar;
  for (const ImagePair& pair : capture.pairs) {
    const auto is_own = [&](std::uint32_t image) { return capture.images[image].camera == camera; };
    if (pair.is_planar() && std::ranges::all_of(pair.images, is_own)) planar.push_back(&pair);
  }
  if (telling_count == kMostPairs || planar.size() <= 2 * telling_count) return std::nullopt;
  // Of the better half, those that overlap least have turned furthest.
  std::ranges::stable_sort(planar, std::greater(),
                           [](const ImagePair* pair) { return pair->matches.size(); });
  planar.resize(min(planar.size(), max(kEnoughPairs, planar.size() / 2)));
  return zoom_of_turns(capture, std::span(planar).last(min(planar.size(), kEnoughPairs)));
}

}  // namespace

void verify_samples(std::span<ImagePair> samples, const Capture& capture,
                    std::span<const CaptureCamera> cameras, const Stream& stream,
                    const VerificationOptions& options) {
  in_batches_that_fit(samples, stream, [&](std::span<ImagePair> some, const Stream& where) {
    verify_pairs(some, capture.images, cameras, where, options);
  });
}

std::size_t count_posed_matches(const Capture& capture, std::span<const ImagePair* const> pairs,
                                std::span<const Camera> cameras, const Stream& stream) {
  std::vector<ImagePair> samples;
  samples.reserve(pairs.size());
  for (const ImagePair* pair : pairs) samples.push_back(sample_of(*pair));
  std::vector<CaptureCamera> calibrated;
  calibrated.reserve(cameras.size());
  for (const Camera& camera : cameras) calibrated.push_back({camera, true});
  verify_samples(samples, capture, calibrated, stream, {.max_error = 1});
  std::size_t count = 0;
  for (const ImagePair& sample : samples) count += sample.geometry.pose_inlier_count;
  return count;
}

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
  verify_samples(samples, capture, capture.cameras, stream);
  for (std::size_t i = 0; i < samples.size(); ++i) measured[i]->geometry = samples[i].geometry;
}

std::vector<Camera> calibrate_from_pairs(const Capture& capture, const Stream& stream) {
  auto pairs_of = telling_pairs(capture);
  std::vector<double> zooms(capture.cameras.size(), 1);
  std::vector<int> users(zooms.size());
  for (const CaptureImage& image : capture.images) ++users[image.camera];
  for (std::uint32_t camera = 0; camera < zooms.size(); ++camera) {
    if (capture.cameras[camera].focal_is_known) continue;
    std::optional<double> zoom;
    if (users[camera] > 1) zoom = zoom_if_it_only_turns(capture, camera, pairs_of[camera].size());
    if (!zoom && !pairs_of[camera].empty() && is_equidistant(capture.cameras[camera].guess.model)) {
      zoom = best_fisheye_zoom(capture, camera, pairs_of[camera], stream);
    }
    if (zoom) pairs_of[camera].clear();
    zooms[camera] = zoom.value_or(1);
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
