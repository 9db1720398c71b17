// Captures with known truth and no pixels, for this module's tests.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <numbers>
#include <vector>

#include "core/random.h"
#include "mapper/mapper.h"
#include "scene/verification.h"
#include "tiepoint/lens.h"
#include "tiepoint/model.h"

namespace tiepoint {

/// With the world's y axis pointing down in the image.
inline Pose looking_at(const Vec3d& target, const Vec3d& from) {
  const Vec3d forward = normalized(target - from);
  const Vec3d right = normalized(cross(Vec3d{0, 1, 0}, forward));
  Mat3d world_from_cam;
  world_from_cam.set_block(0, 0, right);
  world_from_cam.set_block(0, 1, cross(forward, right));
  world_from_cam.set_block(0, 2, forward);
  return Pose{Rotation::from_matrix(world_from_cam), from}.inverse();
}

/// Add cameras, views and points, then call capture().
struct Simulation {
  Model truth;
  Random random{1};
  double noise = 0.3;          ///< Pixels, for a keypoint of scale 2.
  double wrong_share = 0.15;   ///< Of the matches.
  double widest_match = 0.9;   ///< Radians between two sightings of a point that still match.
  double farthest_sight = 40;  ///< Points further from a camera are not seen.
  double least_cosine = 0.7;   ///< Of the angle from its axis at which a camera sees.

  std::uint32_t watermark =
      0;  ///< Keypoints that lie at the same pixels in every image, and match.

  /// Points that match as if they were another, where only one of the two is seen.
  std::map<std::size_t, std::size_t> look_alikes;

  void add_camera(double focal, const Vec2d& centre = {500, 400}, double distortion = -0.05) {
    truth.cameras.push_back(
        {CameraModel::kSimpleRadial, 1000, 800, {focal, centre[0], centre[1], distortion}});
  }

  /// Taken with the camera that was added last.
  void add_view(const Pose& cam_from_world) {
    truth.images.push_back({fmt::format("{:03}", truth.images.size()),
                            static_cast<std::uint32_t>(truth.cameras.size() - 1),
                            cam_from_world,
                            {}});
  }

  Vec3d jitter(const Vec3d& reach) {
    return {random.uniform(-reach[0], reach[0]), random.uniform(-reach[1], reach[1]),
            random.uniform(-reach[2], reach[2])};
  }

  void add_points(int count, const Vec3d& centre, const Vec3d& reach) {
    for (int i = 0; i < count; ++i) truth.points.push_back(centre + jitter(reach));
  }

  /// The guessed cameras have a central principal point and no distortion. Their focal length is
  /// 2% off if it is known, and 1200 otherwise. `alter` may change them before pairs are verified.
  Capture capture(bool focal_is_known, const std::function<void(Capture&)>& alter = {}) {
    Capture result;
    for (const Camera& camera : truth.cameras) {
      const double focal = focal_is_known ? 1.02 * camera.focal_length() : 1200;
      result.cameras.push_back(
          {centred_camera(camera.model, camera.width, camera.height, focal), focal_is_known});
    }
    std::vector<Sightings> seen;
    seen.reserve(truth.images.size());
    for (const PosedImage& image : truth.images) seen.push_back(observe(image, result));
    for (std::uint32_t second = 0; second < seen.size(); ++second) {
      for (std::uint32_t first = 0; first < second; ++first) {
        result.pairs.push_back(match({first, second}, seen));
      }
    }
    if (alter) alter(result);
    verify_pairs(result.pairs, result.images, result.cameras, Stream());
    std::erase_if(result.pairs, [](const ImagePair& pair) { return pair.matches.empty(); });
    return result;
  }

 private:
  using Sightings = std::map<std::size_t, std::uint32_t>;  // Keypoints by point.

  Sightings observe(const PosedImage& view, Capture& result) {
    CaptureImage& image = result.images.emplace_back();
    image.name = view.name;
    image.camera = view.camera;
    for (std::uint32_t i = 0; i < watermark; ++i) {
      image.keypoints.push_back(Vec2d{200 + 3.0 * i, Random(i).uniform(700, 740)}.cast<float>());
      image.scales.push_back(2);
    }
    const Camera& camera = truth.cameras[view.camera];
    Sightings sightings;
    for (std::size_t point = 0; point < truth.points.size(); ++point) {
      const Vec3d local = view.cam_from_world * truth.points[point];
      if (local[2] < least_cosine * norm(local) || norm(local) > farthest_sight) continue;
      const double scale = 1 / random.uniform(0.15, 1);
      const Vec2d pixel =
          project(camera, local) + Vec2d{random.normal(), random.normal()} * (noise * scale / 2);
      if (min(pixel[0], pixel[1]) < 0 || pixel[0] > camera.width || pixel[1] > camera.height)
        continue;
      sightings[point] = static_cast<std::uint32_t>(image.keypoints.size());
      image.keypoints.push_back(pixel.cast<float>());
      image.scales.push_back(static_cast<float>(scale));
    }
    return sightings;
  }

  ImagePair match(const std::array<std::uint32_t, 2>& images, const std::vector<Sightings>& seen) {
    ImagePair pair;
    pair.images = images;
    for (std::uint32_t i = 0; i < watermark; ++i) pair.matches.push_back({i, i});
    const Sightings& other = seen[images[1]];
    for (const auto& [point, keypoint] : seen[images[0]]) {
      const auto ray = [&, at = truth.points[point]](int side) {
        return at - truth.images[images[side]].cam_from_world.origin();
      };
      const auto alike = look_alikes.find(point);
      if (alike != look_alikes.end() && !other.contains(point) && other.contains(alike->second) &&
          !seen[images[0]].contains(alike->second) && random.uniform() < 0.5) {
        pair.matches.push_back({keypoint, other.at(alike->second)});
      }
      if (!other.contains(point) || angle_between(ray(0), ray(1)) > widest_match) continue;
      if (random.uniform() < 0.25) continue;
      const bool is_wrong = random.uniform() < wrong_share;
      pair.matches.push_back({keypoint, is_wrong
                                            ? random.below(static_cast<std::uint32_t>(other.size()))
                                            : other.at(point)});
    }
    return pair;
  }
};

inline std::vector<Model> map(Capture capture, const Stream& stream) {
  return build_models(capture, [](std::size_t /*placed*/) {}, stream);
}

/// A view of a cloud around `centre`, from the given angle of a rough circle.
inline Pose orbit_view(Simulation& scene, double angle, const Vec3d& centre = {}) {
  const Vec3d from = Vec3d{sin(angle), 0, -cos(angle)} * 8.0 + scene.jitter({1, 2, 1});
  return looking_at(centre + scene.jitter({1, 1, 1}), centre + from);
}

inline Simulation orbit(int views, double focal, const Vec2d& centre = {500, 400}) {
  Simulation scene;
  scene.add_camera(focal, centre);
  scene.add_points(1200, {}, {3, 3, 3});
  for (int i = 0; i < views; ++i) scene.add_view(orbit_view(scene, i * std::numbers::pi / 10));
  return scene;
}

}  // namespace tiepoint
