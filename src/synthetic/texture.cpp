#include "synthetic/texture.h"

#include <algorithm>

#include "core/random.h"

namespace tiepoint {
namespace {

std::uint64_t hash_cell(std::uint64_t key, int x, int y) {
  return mix_bits(key + static_cast<std::uint64_t>(x) * 0x9e3779b97f4a7c15ULL +
                  static_cast<std::uint64_t>(y) * 0xc2b2ae3d27d4eb4fULL);
}

/// One of the four numbers in [0, 1) that a hash holds.
float unit(std::uint64_t hash, unsigned which) {
  return static_cast<float>(static_cast<std::uint16_t>(hash >> (16 * which))) * 0x1p-16F;
}

/// Quicker than std::floor on the baseline instruction set.
int cell_of(float x) {
  const auto truncated = static_cast<int>(x);
  return truncated - static_cast<int>(x < static_cast<float>(truncated));
}

float saturate(float x) { return min(max(x, 0.0F), 1.0F); }
float ease(float t) { return t * t * (3 - 2 * t); }

template <class T>
T blend(const T& a, const T& b, float t) {
  return a + (b - a) * t;
}

/// Smooth, in [-1, 1], with blobs about 1 across.
float noise(std::uint64_t key, Vec2f at) {
  const int x = cell_of(at[0]), y = cell_of(at[1]);
  const float across = ease(at[0] - x);
  const auto row = [&](int at_y) {
    return blend(unit(hash_cell(key, x, at_y), 0), unit(hash_cell(key, x + 1, at_y), 0), across);
  };
  return 2 * blend(row(y), row(y + 1), ease(at[1] - y)) - 1;
}

/// Octaves of noise, each turned against the last, down to what the footprint can show.
float grain(std::uint64_t key, Vec2f at, float footprint) {
  float sum = 0;
  for (int octave = 0; octave < 6 && footprint < 0.7F; ++octave) {
    sum += noise(key + octave, at) * saturate((0.7F - footprint) * 3);
    at = {1.8F * at[0] + 1.35F * at[1], 1.8F * at[1] - 1.35F * at[0]};
    footprint *= 2.25F;
  }
  return sum;
}

/// The stone that covers a place. Lengths are in units of Material::piece.
struct Stone {
  std::uint64_t key = 0;
  float to_joint = 0;
};

Stone masonry_stone(std::uint64_t key, Vec2f at) {
  constexpr float kCourse = 0.5F;
  const int course = cell_of(at[1] / kCourse);
  const float up = at[1] - course * kCourse;
  const float x = at[0] + 7 * unit(hash_cell(~key, 0, course), 0);
  const auto joint = [&](int i) { return i + 0.7F * unit(hash_cell(key, i, course), 0); };
  int block = cell_of(x);
  if (x < joint(block)) --block;
  return {mix_bits(hash_cell(key, block, course)),
          std::min({x - joint(block), joint(block + 1) - x, up, kCourse - up})};
}

/// A cell of the Voronoi diagram of a jittered grid.
Stone paving_stone(std::uint64_t key, Vec2f at) {
  const int x = cell_of(at[0]), y = cell_of(at[1]);
  float nearest = 9, second = 9;
  std::uint64_t winner = 0;
  for (int i = 0; i < 9; ++i) {
    const int cell_x = x + i % 3 - 1, cell_y = y + i / 3 - 1;
    const std::uint64_t hash = hash_cell(key, cell_x, cell_y);
    const float distance2 =
        square(cell_x + unit(hash, 0) - at[0]) + square(cell_y + unit(hash, 1) - at[1]);
    winner = distance2 < nearest ? hash : winner;
    second = min(second, max(nearest, distance2));
    nearest = min(nearest, distance2);
  }
  return {mix_bits(winner), (sqrt(second) - sqrt(nearest)) / 2};
}

}  // namespace

Rgb reflectance(const Material& material, std::uint64_t key, Vec2f at, float footprint) {
  at = at / material.piece;
  footprint /= material.piece;
  const Stone stone = material.pattern == Material::Pattern::kMasonry ? masonry_stone(key, at)
                                                                      : paving_stone(key, at);
  const float mottle = grain(stone.key, at * 2.5F, footprint * 2.5F);
  const float brightness = (0.6F + 0.8F * unit(stone.key, 1)) * square(1 + 0.17F * mottle);
  const Rgb face = blend(material.first, material.second, unit(stone.key, 0)) * brightness;

  // The share of the footprint that falls in the joint.
  constexpr float kHalfJoint = 0.02F;
  const float reach = 0.6F * footprint + 0.004F;
  const float in_joint =
      min(kHalfJoint, stone.to_joint + reach) - max(-kHalfJoint, stone.to_joint - reach);
  const Rgb mortar{0.06F, 0.055F, 0.045F};
  return blend(face, mortar, saturate(in_joint / (2 * reach)));
}

}  // namespace tiepoint
