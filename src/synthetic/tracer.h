// A small ray tracer for boxes and balls under sun and sky. Lengths are metres, and z is up.
#pragma once

#include <cstdint>
#include <vector>

#include "synthetic/texture.h"
#include "tiepoint/photo.h"
#include "tiepoint/pose.h"

namespace tiepoint {

struct Solid {
  enum class Shape : std::uint8_t { kBox, kBall };
  Shape shape = Shape::kBox;
  Vec3f centre{};
  Vec3f half_size{};    ///< For a ball, its radius three times.
  Vec2f heading{1, 0};  ///< Where its own x axis points.
  Material material;
};

struct Stage {
  std::vector<Solid> solids;
  Vec3f to_sun{};         ///< Of unit length.
  std::uint64_t key = 0;  ///< Of the textures.
};

/// Where a lens looks from each pixel's centre: unit rays in the camera's frame, row after row.
struct RayGrid {
  int width = 0;
  int height = 0;
  std::vector<Vec3f> rays;
};

/// An anti-aliased sRGB picture. Surfaces are matt, so they look the same from every side.
Photo trace_photo(const Stage& stage, const RayGrid& lens, const Pose& cam_from_world);

}  // namespace tiepoint
