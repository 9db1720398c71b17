#include "synthetic/tracer.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/random.h"
#include "tiepoint/detail/integer.h"
#include "tiepoint/detail/threads.h"

namespace tiepoint {
namespace {

constexpr float kNever = std::numeric_limits<float>::infinity();
constexpr int kTile = 16;

Vec3f to_local(const Solid& solid, const Vec3f& v) {
  const Vec2f& x = solid.heading;
  return {x[0] * v[0] + x[1] * v[1], x[0] * v[1] - x[1] * v[0], v[2]};
}

/// How far a unit ray goes from outside a solid until it meets it.
float distance_to(const Solid& solid, const Vec3f& origin, const Vec3f& ray) {
  const Vec3f offset = origin - solid.centre;
  float enter = 0, leave = kNever;
  if (solid.shape == Solid::Shape::kBall) {
    const float along = -dot(offset, ray);
    const float inside2 = square(solid.half_size[0]) - squared_norm(offset + ray * along);
    if (inside2 < 0) return kNever;
    enter = along - sqrt(inside2);
  } else {
    const Vec3f from = to_local(solid, offset), toward = to_local(solid, ray);
    TIEPOINT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float rate = 1 / toward[axis];
      const float half = solid.half_size[axis] * abs(rate);
      enter = max(enter, -from[axis] * rate - half);
      leave = min(leave, -from[axis] * rate + half);
    }
  }
  return select(enter > 0 && enter < leave, enter, kNever);
}

/// Whether a solid may lie between two parallel planes, at `low` and `high` along a unit `normal`.
bool reaches(const Solid& solid, const Vec3f& normal, float low, float high) {
  const Vec3f n = to_local(solid, normal);
  const float extent = dot(solid.half_size, Vec3f{abs(n[0]), abs(n[1]), abs(n[2])});
  const float middle = dot(solid.centre, normal);
  return middle + extent >= low && middle - extent <= high;
}

struct Sample {
  Rgb light{};
  int region = -1;  ///< Equal where no edge of a solid, a face or a shadow lies between.
};

/// Traces the rays of one tile of a picture, against only the solids that matter to it.
class TileTracer {
 public:
  /// `corners` are rays that go clockwise around the tile.
  TileTracer(const Stage& stage, const Vec3f& eye, const std::array<Vec3f, 4>& corners,
             float pixel_angle)
      : stage_(stage), eye_(eye), pixel_angle_(pixel_angle) {
    for (const Solid& solid : stage.solids) {
      bool in_view = true;
      for (int i = 0; i < 4 && in_view; ++i) {
        const Vec3f inward = normalized(cross(corners[i], corners[(i + 1) % 4]));
        in_view = reaches(solid, inward, dot(eye, inward), kNever);
      }
      if (in_view) in_view_.push_back(&solid);
    }
  }

  Sample trace(const Vec3f& ray) {
    float distance = kNever;
    const Solid* solid = nullptr;
    for (const Solid* candidate : in_view_) {
      const float to_candidate = distance_to(*candidate, eye_, ray);
      solid = to_candidate < distance ? candidate : solid;
      distance = min(distance, to_candidate);
    }
    if (solid == nullptr) return {Rgb{0.62F, 0.72F, 0.86F} - Rgb{0.9F, 0.7F, 0.2F} * ray[2]};

    // Textures lie on the six faces of a box, and are projected from there onto a ball.
    const Vec3f point = eye_ + ray * distance;
    const Vec3f local = to_local(*solid, point - solid->centre);
    const auto outness = [&](int axis) { return abs(local[axis]) - solid->half_size[axis]; };
    const int axis = std::ranges::max({0, 1, 2}, {}, outness);
    Vec3f normal{};
    normal[axis] = std::copysign(1.0F, local[axis]);
    if (solid->shape == Solid::Shape::kBall) normal = local / solid->half_size[0];
    const int face = 6 * static_cast<int>(solid - stage_.solids.data()) + 2 * axis +
                     static_cast<int>(local[axis] < 0);
    const float slant = max(abs(dot(normal, to_local(*solid, ray))), 0.05F);
    const Rgb surface = reflectance(solid->material, mix_bits(stage_.key + face),
                                    {local[axis == 0 ? 1 : 0], local[axis == 2 ? 1 : 2]},
                                    distance * pixel_angle_ / sqrt(slant));

    const float facing = dot(normal, to_local(*solid, stage_.to_sun));
    const bool lit = facing > 0 && !in_shadow(point, solid);
    const Rgb light = Rgb{0.50F, 0.54F, 0.62F} + Rgb{0.0F, 0.04F, 0.1F} * normal[2] +
                      Rgb{1.25F, 1.1F, 0.85F} * (lit ? facing : 0);
    return {{surface[0] * light[0], surface[1] * light[1], surface[2] * light[2]},
            2 * face + static_cast<int>(lit)};
  }

 private:
  bool in_shadow(const Vec3f& point, const Solid* own) {
    // Neighbouring points have the same few solids between them and the sun.
    constexpr float kReach = 0.5F;
    if (squared_norm(point - shaded_around_) > square(kReach)) {
      shaded_around_ = point;
      const Vec3f level = normalized(cross(stage_.to_sun, Vec3f{0, 0, 1}));
      const Vec3f steep = cross(stage_.to_sun, level);
      shading_.clear();
      for (const Solid& solid : stage_.solids) {
        const auto near = [&](const Vec3f& normal) {
          return reaches(solid, normal, dot(point, normal) - kReach, dot(point, normal) + kReach);
        };
        if (near(level) && near(steep)) shading_.push_back(&solid);
      }
    }
    return std::ranges::any_of(shading_, [&](const Solid* solid) {
      return solid != own && distance_to(*solid, point, stage_.to_sun) < kNever;
    });
  }

  const Stage& stage_;
  Vec3f eye_;
  float pixel_angle_;
  std::vector<const Solid*> in_view_;
  Vec3f shaded_around_{kNever, 0, 0};
  std::vector<const Solid*> shading_;
};

/// Rolls off the highlights, with a gamma of 2.
std::uint8_t expose(float light) {
  return static_cast<std::uint8_t>(255 *
                                   sqrt(min(max(1.5F * light / (1 + 0.6F * light), 0.F), 1.F)));
}

void trace_tile(const Stage& stage, const RayGrid& lens, const Pose& cam_from_world, int left,
                int top, Photo& photo) {
  const Mat3f world_from_cam = cam_from_world.rotation.inverse().matrix().cast<float>();
  // At any pixel position, also outside the picture, by stepping from the grid.
  const auto ray = [&](float x, float y) {
    const int column = std::clamp(static_cast<int>(x), 0, lens.width - 2);
    const int row = std::clamp(static_cast<int>(y), 0, lens.height - 2);
    const Vec3f* at = &lens.rays[static_cast<std::size_t>(row) * lens.width + column];
    return world_from_cam *
           normalized(*at + (at[1] - *at) * (x - column) + (at[lens.width] - *at) * (y - row));
  };
  const float x0 = left - 2, y0 = top - 2, x1 = left + kTile + 1, y1 = top + kTile + 1;
  TileTracer tracer(stage, cam_from_world.origin().cast<float>(),
                    {ray(x0, y0), ray(x1, y0), ray(x1, y1), ray(x0, y1)},
                    norm(ray(left + 1, top) - ray(left, top)));

  // A pixel is the mean of its corners, unless an edge runs between them.
  Sample corners[kTile + 1][kTile + 1];
  for (int y = 0; y <= kTile; ++y) {
    for (int x = 0; x <= kTile; ++x)
      corners[y][x] = tracer.trace(ray(left + x - 0.5F, top + y - 0.5F));
  }
  for (int y = 0; y < min(kTile, photo.height - top); ++y) {
    for (int x = 0; x < min(kTile, photo.width - left); ++x) {
      const Sample &a = corners[y][x], &b = corners[y][x + 1];
      const Sample &c = corners[y + 1][x], &d = corners[y + 1][x + 1];
      Rgb light = (a.light + b.light + c.light + d.light) * 0.25F;
      if (a.region != b.region || a.region != c.region || a.region != d.region) {
        for (const Vec2f step : {Vec2f{-0.3F, -0.1F}, {0.1F, -0.3F}, {0.3F, 0.1F}, {-0.1F, 0.3F}}) {
          light += tracer.trace(ray(left + x + step[0], top + y + step[1])).light;
        }
        light *= 0.2F;
      }
      const std::size_t pixel = static_cast<std::size_t>(top + y) * photo.width + left + x;
      for (int i = 0; i < 3; ++i) photo.pixels[3 * pixel + i] = expose(light[i]);
    }
  }
}

}  // namespace

Photo trace_photo(const Stage& stage, const RayGrid& lens, const Pose& cam_from_world) {
  Photo photo{lens.width, lens.height, 3, std::vector<std::uint8_t>(3 * lens.rays.size())};
  parallel_for(divide_up(lens.height, kTile), [&](std::size_t band) {
    for (int left = 0; left < lens.width; left += kTile) {
      trace_tile(stage, lens, cam_from_world, left, static_cast<int>(band) * kTile, photo);
    }
  });
  return photo;
}

}  // namespace tiepoint
