#include "mapper/pure_rotation.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "geometry/alignment.h"
#include "mapper/median.h"
#include "tiepoint/detail/cholesky.h"
#include "tiepoint/detail/threads.h"
#include "tiepoint/lens.h"

namespace tiepoint {
namespace {

constexpr std::size_t kEnoughMatches = 128;
constexpr double kMostMiss = 2;    // Pixels. Leaves room for the sway of a hand.
constexpr double kEndless = 1000;  // Times the guess: a focal length at which a turn is a shift.

/// Rays that may be stretched along the lens's axis: all alike by a zoom, or towards the image's
/// rim by distortion.
struct Ray {
  Vec3d direction;
  double rim;  ///< The squared distance from the image's centre, over a corner's.

  [[nodiscard]] Vec3d stretched(double stretch) const {
    return normalized(Vec3d{direction[0], direction[1], direction[2] * (1 + stretch)});
  }
};

Vec3d by_stretch(const Vec3d& ray) { return (Vec3d{0, 0, 1} - ray * ray[2]) * ray[2]; }

/// How far the best turn misses the pair's matches: the mean, with outliers capped, in
/// pixels over tolerance_scale().
double miss_of_turn(const Capture& capture, const ImagePair& pair,
                    const std::array<Camera, 2>& cameras) {
  std::vector<std::array<Ray, 2>> rays;
  Mat3d correlation{};
  for (std::size_t i = 0; i < pair.matches.size(); i += pair.matches.size() / kEnoughMatches + 1) {
    auto& both = rays.emplace_back();
    for (const int side : {0, 1}) {
      const Vec2d pixel =
          capture.images[pair.images[side]].keypoints[pair.matches[i][side]].cast<double>();
      const Vec2d corner{cameras[side].width / 2.0, cameras[side].height / 2.0};
      both[side] = {bearing(cameras[side], pixel),
                    squared_norm(pixel - corner) / squared_norm(corner)};
    }
    correlation += both[0].direction * both[1].direction.transposed();
  }
  const double to_pixels = cameras[1].focal_length() / tolerance_scale(cameras[1]);
  const bool has_one_focal =
      capture.images[pair.images[0]].camera == capture.images[pair.images[1]].camera &&
      !capture.camera_of(pair.images[0]).may_zoom;
  Rotation turn = best_rotation(correlation);
  double distortion = 0;
  double zoom = 0;
  std::vector<double> misses(rays.size());
  for (int iteration = 0; iteration < 8; ++iteration) {
    Matrix<double, 5, 5> normal{};
    normal(3, 3) = 1;
    normal(4, 4) = has_one_focal ? 1e12 : 1;
    Vector<double, 5> gradient{};
    for (std::size_t i = 0; i < rays.size(); ++i) {
      const auto& [from, to] = rays[i];
      const Vec3d first = from.stretched(distortion * from.rim);
      const Vec3d second = to.stretched((1 + distortion * to.rim) * exp(zoom) - 1);
      const Vec3d miss = (turn * first - second) * to_pixels;
      Matrix<double, 3, 5> jacobian;
      jacobian.set_block(0, 0, -cross_matrix(turn * first));
      jacobian.set_block(0, 3, turn * by_stretch(first) * from.rim - by_stretch(second) * to.rim);
      jacobian.set_block(0, 4, -by_stretch(second));
      jacobian *= to_pixels;
      misses[i] = norm(miss);
      const double weight = 1 / (misses[i] + 0.1);  // Least absolute misses, for the outliers.
      normal += jacobian.transposed() * jacobian * weight;
      gradient += jacobian.transposed() * miss * weight;
    }
    const Cholesky<double, 5> factors(normal);
    if (!factors.succeeded()) break;
    const Vector<double, 5> step = -factors.solve(gradient);
    turn = Rotation::exp(step.block<3, 1>(0, 0)) * turn;
    distortion = std::clamp(distortion + step[3], -0.3, 0.3);
    zoom += std::clamp(step[4], -1.0, 1.0);
  }
  // As robust as the median, and smoother.
  const double most = 2 * median(misses);
  double sum = 0;
  for (const double miss : misses) sum += min(miss, most);
  return sum / static_cast<double>(misses.size());
}

}  // namespace

std::optional<double> zoom_of_turns(const Capture& capture,
                                    std::span<const ImagePair* const> pairs) {
  constexpr double kLeastZoom = 0.25;
  constexpr double kStep = 1.06;
  constexpr std::size_t kSteps = 80;  // Up to 25.
  const auto zoom_at = [](std::size_t step) {
    return step == kSteps ? kEndless : kLeastZoom * std::pow(kStep, step);
  };
  std::vector<double> misses(kSteps + 1);
  parallel_for(misses.size(), [&](std::size_t step) {
    for (const ImagePair* pair : pairs) {
      const Camera camera = zoomed(capture.camera_of(pair->images[0]).guess, zoom_at(step));
      misses[step] +=
          miss_of_turn(capture, *pair, {camera, camera}) / static_cast<double>(pairs.size());
    }
  });
  const auto best = std::ranges::min_element(misses);
  if (*best > kMostMiss || *best >= 0.97 * misses.back()) return std::nullopt;
  return zoom_at(best - misses.begin());
}

bool could_be_pure_rotation(const Capture& capture, std::span<const Camera> cameras,
                            const ImagePair& pair) {
  const auto miss_with = [&](const auto& camera_for) {
    return miss_of_turn(capture, pair,
                        {camera_for(capture.images[pair.images[0]].camera),
                         camera_for(capture.images[pair.images[1]].camera)});
  };
  const double miss = miss_with([&](std::uint32_t id) { return cameras[id]; });
  if (miss < kMostMiss) {
    const auto endless = [&](std::uint32_t id) { return zoomed(cameras[id], kEndless); };
    if (miss_with(endless) > 0.9 * miss) return true;
  }
  const auto is_known = [&](std::uint32_t image) {
    return capture.camera_of(image).focal_is_known;
  };
  if (std::ranges::all_of(pair.images, is_known)) return false;

  constexpr double kStep = 1.03;
  constexpr int kSteps = 56;  // Up to 1.5.
  double zoom = 0.3;
  for (int step = 0; step < kSteps; ++step, zoom *= kStep) {
    const auto tried = [&](std::uint32_t id) {
      return zoomed(capture.cameras[id].guess, capture.cameras[id].focal_is_known ? 1 : zoom);
    };
    if (miss_with(tried) < kMostMiss) return true;
  }
  return false;
}

}  // namespace tiepoint
