#include "mapper/focal_lengths.h"

#include <algorithm>
#include <cmath>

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
    if (pair.is_planar()) continue;  // Its fundamental matrix is undetermined.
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

}  // namespace

std::vector<Camera> calibrate_from_pairs(const Capture& capture) {
  const auto pairs_of = telling_pairs(capture);
  std::vector<double> zooms(capture.cameras.size(), 1);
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
