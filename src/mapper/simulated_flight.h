// Large captures with known truth and no pixels, made in time that is linear in their size.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <vector>

#include "compute/collect.h"
#include "core/random.h"
#include "geometry/alignment.h"
#include "mapper/focal_lengths.h"
#include "scene/capture.h"
#include "tiepoint/lens.h"
#include "tiepoint/model.h"
#include "tiepoint/similarity.h"

namespace tiepoint {

/// A drone over endless land. Add views, then call capture().
class Flight {
 public:
  static constexpr double kHeight = 40;
  static constexpr double kPlotSide = 6;

  Camera camera{CameraModel::kSimpleRadial, 1600, 1200, {1400, 800, 600, -0.06}};
  std::vector<Pose> views;
  double relief = 6;          ///< How far above the lowest a point may lie.
  int sightings = 300;        ///< About so many a view, when it looks down.
  int strays = 100;           ///< Keypoints of a view that match nothing.
  double noise = 0.3;         ///< Pixels, for a keypoint of scale 2.
  double wrong_share = 0.02;  ///< Of the matches.
  std::size_t partners = 20;  ///< A view is paired with so many at most, and with who chose it.

  /// A third of the points come again after so many plots along x, as like buildings do.
  int period = 1 << 20;
  std::vector<ImageIds> more_pairs;

  /// Looking down, along rows flown to and fro: 75% forward and 60% side overlap.
  void add_grid(int count) {
    const double forward = 0.25 * camera.height * kHeight / camera.focal_length();
    const double sideways = 0.4 * camera.width * kHeight / camera.focal_length();
    const auto in_row = static_cast<int>(std::ceil(sqrt(count * sideways / forward)));
    for (int i = 0; i < count; ++i) {
      const int row = i / in_row;
      const int along = row % 2 == 1 ? in_row - 1 - i % in_row : i % in_row;
      add_view({along * forward, row * sideways}, row % 2 * std::numbers::pi, 0);
    }
  }

  /// Once round a ring, looking obliquely inwards. About six views show each place.
  void add_loop(int count) {
    constexpr double kTilt = 0.56;
    const double step = kHeight / cos(kTilt) * camera.width / camera.focal_length() / 6;
    const double radius = count * step / (2 * std::numbers::pi) + kHeight * tan(kTilt);
    for (int i = 0; i < count; ++i) {
      const double angle = 2 * std::numbers::pi * i / count;
      add_view(Vec2d{cos(angle), sin(angle)} * radius, angle + std::numbers::pi, kTilt);
    }
  }

  void add_view(const Vec2d& place, double heading, double tilt) {
    Random random(views.size());
    const auto gust = [&](double most) {
      return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)} * most;
    };
    const Vec3d eye = Vec3d{place[0], place[1], kHeight} + gust(0.7);
    const Rotation rotation = Rotation::exp(gust(0.05)) *
                              Rotation::exp({std::numbers::pi - tilt, 0, 0}) *
                              Rotation::exp({0, 0, std::numbers::pi / 2 - heading});
    views.push_back({rotation, -(rotation * eye)});
  }

  /// The guessed camera has no distortion, and a focal length that is 2% off if it is known.
  [[nodiscard]] Capture capture(bool focal_is_known, const Stream& stream = {}) const {
    Capture result;
    const double focal = focal_is_known ? 1.02 * camera.focal_length() : kUsualFocal * camera.width;
    result.cameras.push_back(
        {centred_camera(camera.model, camera.width, camera.height, focal), focal_is_known});
    result.images.resize(views.size());
    std::vector<Seen> seen(views.size());
    parallel_for(views.size(), [&](std::size_t i) { seen[i] = observe(i, result.images[i]); });
    const std::vector<ImageIds> ids = choose_pairs(seen);
    result.pairs.resize(ids.size());
    parallel_for(ids.size(), [&](std::size_t i) { result.pairs[i] = match(ids[i], seen); });
    std::erase_if(result.pairs, [](const ImagePair& pair) { return pair.matches.size() < 15; });
    measure_pairs(result, stream);
    return result;
  }

  /// The largest distance from a camera to the truth after the best similarity, over kHeight.
  [[nodiscard]] double worst_miss(const Model& model) const {
    std::vector<std::array<Vec3d, 2>> centres;
    std::array<Vec3d, 2> mean{};
    for (const PosedImage& image : model.images) {
      centres.push_back({image.cam_from_world.origin(), views[std::stoi(image.name)].origin()});
      for (const int k : {0, 1}) mean[k] += centres.back()[k] / std::size(model.images);
    }
    Mat3d correlation{};
    Vec2d spreads2{};
    for (auto& [found, wanted] : centres) {
      found -= mean[0];
      wanted -= mean[1];
      correlation += found * wanted.transposed();
      spreads2 += {squared_norm(found), squared_norm(wanted)};
    }
    const Similarity fit{best_rotation(correlation), {}, sqrt(spreads2[1] / spreads2[0])};
    double worst = 0;
    for (const auto& [found, wanted] : centres) worst = max(worst, norm(fit * found - wanted));
    return worst / kHeight;
  }

 private:
  using Plot = std::array<int, 2>;

  struct Seen {
    std::vector<Plot> plots;
    std::vector<std::pair<std::uint64_t, std::uint32_t>> keypoints;  ///< By their points' names.
  };

  Seen observe(std::size_t index, CaptureImage& image) const {
    constexpr int kReach = 16;  // Plots.
    constexpr double kDetected = 0.8;
    const double footprint = camera.width * camera.height * square(kHeight / camera.focal_length());
    const auto per_plot = static_cast<int>(sightings / kDetected * square(kPlotSide) / footprint);
    const auto is_within = [&](const Vec3d& local, double margin) {
      return abs(local[0]) < local[2] * camera.width / 2 / camera.focal_length() + margin &&
             abs(local[1]) < local[2] * camera.height / 2 / camera.focal_length() + margin;
    };
    const Pose& pose = views[index];
    Random own(index, 1);
    Seen seen;
    const auto add_keypoint = [&](const Vec2d& pixel, double scale) {
      const Vec2d error = Vec2d{own.normal(), own.normal()} * (noise * scale / 2);
      image.keypoints.push_back((pixel + error).cast<float>());
      image.scales.push_back(static_cast<float>(scale));
    };
    for (int i = 0; i < square(2 * kReach); ++i) {
      const Plot plot{static_cast<int>(pose.origin()[0] / kPlotSide) + i % (2 * kReach) - kReach,
                      static_cast<int>(pose.origin()[1] / kPlotSide) + i / (2 * kReach) - kReach};
      const Vec3d middle{plot[0] * kPlotSide, plot[1] * kPlotSide, 0};
      if (!is_within(pose * middle, kPlotSide)) continue;
      if (is_within(pose * middle, 0)) seen.plots.push_back(plot);
      for (int k = 0; k < per_plot; ++k) {
        Random land(k % 3 == 0 ? (plot[0] + kReach) % period : plot[0] + kReach, plot[1], k);
        const Vec3d local =
            pose * (middle + Vec3d{land.uniform(-0.5, 0.5) * kPlotSide,
                                   land.uniform(-0.5, 0.5) * kPlotSide, land.uniform(0, relief)});
        const double scale = 1 / land.uniform(0.15, 1);
        const std::uint64_t name = land.bits();
        if (!is_within(local, 0) || own.uniform() > kDetected) continue;
        seen.keypoints.emplace_back(name, image.keypoints.size());
        add_keypoint(project(camera, local), scale);
      }
    }
    for (int i = 0; i < strays; ++i) {
      add_keypoint({own.uniform(9, camera.width - 9), own.uniform(9, camera.height - 9)}, 2);
    }
    // A detector's order has nothing to do with the place.
    for (auto& [name, keypoint] : seen.keypoints) keypoint = scatter(keypoint, image);
    const CaptureImage ordered = image;
    for (std::uint32_t i = 0; i < image.keypoints.size(); ++i) {
      image.keypoints[scatter(i, image)] = ordered.keypoints[i];
      image.scales[scatter(i, image)] = ordered.scales[i];
    }
    std::ranges::sort(seen.keypoints);
    image.name = fmt::format("{:05}", index);
    return seen;
  }

  static std::uint32_t scatter(std::uint32_t keypoint, const CaptureImage& image) {
    constexpr std::uint64_t kPrime = 2654435761;
    return keypoint * kPrime % image.keypoints.size();
  }

  [[nodiscard]] std::vector<ImageIds> choose_pairs(std::span<const Seen> seen) const {
    std::map<Plot, std::vector<std::uint32_t>> viewers;
    for (std::uint32_t i = 0; i < seen.size(); ++i) {
      for (const Plot& plot : seen[i].plots) viewers[plot].push_back(i);
    }
    auto ids = parallel_collect<ImageIds>(seen.size(), [&](std::uint32_t own, auto& found) {
      std::map<std::uint32_t, int> shared;
      for (const Plot& plot : seen[own].plots) {
        for (const std::uint32_t other : viewers.at(plot)) shared[other] += other == own ? 0 : 1;
      }
      std::vector<std::pair<int, std::uint32_t>> ranked;
      ranked.reserve(shared.size());
      for (const auto& [other, count] : shared) ranked.emplace_back(count, other);
      std::ranges::sort(ranked, std::greater());
      ranked.resize(min(ranked.size() - 1, partners));
      for (const auto& [count, other] : ranked) found.push_back({min(own, other), max(own, other)});
    });
    ids.insert(ids.end(), more_pairs.begin(), more_pairs.end());
    std::ranges::sort(ids, comes_before);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
  }

  [[nodiscard]] ImagePair match(const ImageIds& images, std::span<const Seen> seen) const {
    ImagePair pair{images, {}};
    Random random(images[0], images[1], 3);
    const auto& others = seen[images[1]].keypoints;
    auto other = others.begin();
    for (const auto& [name, keypoint] : seen[images[0]].keypoints) {
      while (other != others.end() && other->first < name) ++other;
      if (other == others.end() || other->first != name || random.uniform() < 0.25) continue;
      const bool is_wrong = random.uniform() < wrong_share;
      pair.matches.push_back(
          {keypoint, is_wrong ? others[random.below(others.size())].second : other->second});
    }
    std::ranges::sort(pair.matches);
    pair.matches.shrink_to_fit();
    return pair;
  }
};

/// Of each image and the next two, round the ring, the fewest points that all three share.
inline int weakest_triple(const Model& model) {
  const std::size_t count = model.images.size();
  std::vector<int> shared(count);
  for (std::size_t point = 0; point < model.points.size(); ++point) {
    const auto track = model.track(point);
    const auto sees = [&](std::size_t image) {
      return std::ranges::count(track, image % count, &Observation::image) > 0;
    };
    for (const Observation& seen : track) {
      if (sees(seen.image + 1) && sees(seen.image + 2)) ++shared[seen.image];
    }
  }
  return std::ranges::min(shared);
}

}  // namespace tiepoint
