#include "synthetic/land.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "compute/for_each.h"
#include "synthetic/land_kernel.h"
#include "tiepoint/buffer.h"

namespace tiepoint {
namespace {

/// Keeps the random numbers of a seed's parts apart.
enum Part : std::uint8_t { kRelief, kParcels, kGrain, kStones, kVillages, kPlot, kSun, kMoment };

constexpr double kPlotSide = 13;  // A plot holds one landmark at most.
constexpr float kFooting = 4;     // How far below a landmark's foot the ground near it may lie.

Lattice lattice_of(std::uint64_t seed, Part part, int index, const Vec2d& origin, double spacing) {
  return Lattice::around(origin, spacing, Random(seed, part, index).bits());
}

Relief relief_around(std::uint64_t seed, const Vec2d& origin) {
  return {{lattice_of(seed, kRelief, 0, origin, 170), lattice_of(seed, kRelief, 1, origin, 43),
           lattice_of(seed, kRelief, 2, origin, 12)},
          {10, 2.6F, 0.45F}};
}

/// Villages have many buildings, and the land between them has mounds and shrubs.
std::optional<Landmark> landmark_on(std::uint64_t seed, int plot_x, int plot_y, const Vec3d& eye) {
  Random random(seed, kPlot, plot_x, plot_y);
  const Vec2d middle = Vec2d{plot_x + 0.5, plot_y + 0.5} * kPlotSide;
  const float village = noise_at(lattice_of(seed, kVillages, 0, middle, 90).place(Vec2f{})).value;
  const bool is_building = random.uniform() < 0.33 + 0.4 * village;
  if (!is_building && random.uniform() < 0.45) return std::nullopt;

  const Vec2d half{random.uniform(1.5, 4.5), random.uniform(1.5, 4)};
  const double room = kPlotSide / 2 - norm(half);
  const Vec2d foot = middle + Vec2d{random.uniform(-room, room), random.uniform(-room, room)};
  const double tall = is_building ? random.uniform(2.5, 10) : random.uniform(0.5, 1) * half[1];
  const double buried = is_building ? kFooting : tall;
  const bool is_shrub = !is_building && random.uniform() < 0.6;
  const double warmth = random.uniform();
  const Vec3d color = is_shrub ? Vec3d{0.06 + 0.06 * warmth, 0.15, 0.04}
                               : Vec3d{0.3 + 0.1 * warmth, 0.3 - 0.13 * warmth, 0.3 - 0.2 * warmth};
  const Vec3d centre{foot[0], foot[1], land_height(seed, foot) + (tall - buried) / 2};
  return Landmark{(centre - eye).cast<float>(),
                  Vec3d{half[0], half[1], (tall + buried) / 2}.cast<float>(),
                  normalized(Vec2d{1, random.uniform(-1, 1)}).cast<float>(),
                  (color * random.uniform(0.6, 1.3)).cast<float>(),
                  is_shrub ? 1 : 0.2F,
                  static_cast<std::uint32_t>(random.bits()),
                  !is_building};
}

/// The least upright rectangle around some points.
struct Bounds {
  Vec2f low{1e9F, 1e9F};
  Vec2f high{-1e9F, -1e9F};

  void add(float x, float y) {
    low = {min(low[0], x), min(low[1], y)};
    high = {max(high[0], x), max(high[1], y)};
  }
};

/// Undoing the lens's distortion moves no pixel outwards by more than this factor.
constexpr float kLensMargin = 1.05F;

/// On the ground, about the camera: all that it may see, and what may throw shadows there.
Bounds reach_of(const RenderLand& view) {
  Bounds reach;
  reach.add(0, 0);
  const float drop = view.altitude + 13;  // To the deepest valley.
  for (const int x : {-view.width, view.width}) {
    for (const int y : {-view.height, view.height}) {
      const Vec3f ray = view.world_from_cam * Vec3f{x / 2.0F, y / 2.0F, view.focal / kLensMargin};
      reach.add(ray[0] * drop / -ray[2], ray[1] * drop / -ray[2]);
    }
  }
  const Vec2f margin{kPlotSide, kPlotSide};
  return {reach.low - margin, reach.high + margin};
}

/// The pixels that a landmark or its shadow may cover.
Bounds outline_of(const Landmark& solid, const RenderLand& view) {
  const Mat3f cam_from_world = view.world_from_cam.transposed();
  const Vec3f along = Vec3f{solid.heading[0], solid.heading[1], 0} * solid.half_size[0];
  const Vec3f across = Vec3f{-solid.heading[1], solid.heading[0], 0} * solid.half_size[1];
  const Vec3f up{0, 0, solid.half_size[2]};
  const Vec3f shadow = up - view.to_sun * ((2 * up[2] + kFooting / 2) / view.to_sun[2]);
  Bounds outline;
  for (const Vec3f& corner : {along + across, along - across, across - along, -along - across}) {
    for (const Vec3f& offset : {up, -up, shadow}) {
      const Vec3f seen = cam_from_world * (solid.centre + corner + offset);
      if (seen[2] < 1) return {};  // Level with the lens, and so far out of its view.
      for (const float scale : {view.focal / seen[2], view.focal / seen[2] / kLensMargin}) {
        outline.add(seen[0] * scale + view.width / 2.0F, seen[1] * scale + view.height / 2.0F);
      }
    }
  }
  return outline;
}

/// As RenderLand has them.
struct TiledLandmarks {
  std::vector<Landmark> landmarks;
  std::vector<std::uint16_t> of_tiles;
  std::vector<std::uint32_t> starts{0};
};

TiledLandmarks find_landmarks(std::uint64_t seed, const Vec3d& eye, const RenderLand& view) {
  TiledLandmarks found;
  std::vector<Bounds> outlines;
  const Bounds reach = reach_of(view);
  const auto plot = [&](const Vec2f& offset, int axis) {
    return static_cast<int>(floor((eye[axis] + offset[axis]) / kPlotSide));
  };
  const auto overlaps = [](const Bounds& bounds, int axis, int first, int count) {
    return bounds.high[axis] > first - 1 && bounds.low[axis] < first + count + 1;
  };
  for (int y = plot(reach.low, 1); y <= plot(reach.high, 1); ++y) {
    for (int x = plot(reach.low, 0); x <= plot(reach.high, 0); ++x) {
      const std::optional<Landmark> solid = landmark_on(seed, x, y, eye);
      const Bounds outline = solid ? outline_of(*solid, view) : Bounds();
      if (!overlaps(outline, 0, 0, view.width) || !overlaps(outline, 1, 0, view.height)) continue;
      found.landmarks.push_back(*solid);
      outlines.push_back(outline);
    }
  }
  constexpr int kTile = RenderLand::kTile;
  for (int top = 0; top < view.height; top += kTile) {
    for (int left = 0; left < view.width; left += kTile) {
      for (std::size_t i = 0; i < outlines.size(); ++i) {
        if (overlaps(outlines[i], 1, top, kTile) && overlaps(outlines[i], 0, left, kTile)) {
          found.of_tiles.push_back(i);
        }
      }
      found.starts.push_back(found.of_tiles.size());
    }
  }
  return found;
}

RenderLand view_from(std::uint64_t seed, Moment moment, const Camera& camera,
                     const Pose& cam_from_world) {
  const Vec3d eye = cam_from_world.origin();
  const Vec2d below{eye[0], eye[1]};
  Random now(seed, kMoment, moment.index);
  const double sun = Random(seed, kSun).uniform(0, 2 * std::numbers::pi);
  RenderLand view{};
  view.width = camera.width;
  view.height = camera.height;
  view.tiles_across = divide_up(camera.width, RenderLand::kTile);
  view.focal = camera.parameters[0];
  view.distortion = camera.parameters[3];
  view.world_from_cam = cam_from_world.rotation.inverse().matrix().cast<float>();
  view.altitude = eye[2];
  view.exposure = now.uniform(0.9, 1.1);
  view.moment = now.bits();
  view.wind = moment.wind;
  view.to_sun = normalized(Vec3d{cos(sun), sin(sun), 1.5}).cast<float>();
  view.relief = relief_around(seed, below);
  view.parcels = lattice_of(seed, kParcels, 0, below, 31);
  for (int i = 0; i < RenderLand::kGrains; ++i) {
    view.grains[i] = lattice_of(seed, kGrain, i, below, 27 * pow(0.5, i));
  }
  for (int i = 0; i < RenderLand::kStones; ++i) {
    view.stones[i] = lattice_of(seed, kStones, i, below, 3.1 * pow(0.42, i));
  }
  return view;
}

}  // namespace

double land_height(std::uint64_t seed, const Vec2d& place) {
  return relief_around(seed, place).at(Vec2f{})[0];
}

void photograph_land(std::uint64_t seed, Moment moment, const Camera& camera,
                     const Pose& cam_from_world, const Stream& stream, Photo& photo) {
  photo.width = camera.width;
  photo.height = camera.height;
  photo.channels = 3;
  photo.pixels.resize(std::size_t{3} * camera.width * camera.height);

  RenderLand view = view_from(seed, moment, camera, cam_from_world);
  const TiledLandmarks tiled = find_landmarks(seed, cam_from_world.origin(), view);
  const Buffer<Landmark> landmarks = to_device(tiled.landmarks, stream);
  const Buffer<std::uint16_t> of_tiles = to_device(tiled.of_tiles, stream);
  const Buffer<std::uint32_t> starts = to_device(tiled.starts, stream);
  Buffer<std::uint8_t> pixels(photo.pixels.size(), stream);
  view.landmarks = landmarks.data();
  view.tile_landmarks = of_tiles.data();
  view.tile_starts = starts.data();
  view.pixels = pixels.data();
  for_each(static_cast<std::size_t>(view.tiles_across) * RenderLand::kTile * view.height, view,
           stream);
  // A copy to pageable memory holds up other threads' copies for as long as it waits.
  stream.synchronize();
  copy(pixels, photo.pixels.data(), stream);
  stream.synchronize();
}

}  // namespace tiepoint
