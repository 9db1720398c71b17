// One photo of open land, pixel by pixel. Lengths are metres from the camera, and z is up.
#pragma once

#include <cstdint>

#include "synthetic/lattice.h"
#include "tiepoint/detail/pack.h"

namespace tiepoint {

/// Rolling ground, whose slopes are gentler than any ray that meets it.
struct Relief {
  static constexpr int kOctaves = 3;
  Lattice octaves[kOctaves];
  float amplitudes[kOctaves]{};

  /// The height, and its derivatives by x and y.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec3<F> at(const Vec2<F>& place) const {
    Vec3<F> sum{F(0), F(0), F(0)};
    for (int i = 0; i < kOctaves; ++i) {
      const Vec2f& axis = octaves[i].axis;
      const auto [value, slope] = noise_at(octaves[i].place(place));
      sum += Vec3<F>{value, slope[0] * axis[0] - slope[1] * axis[1],
                     slope[0] * axis[1] + slope[1] * axis[0]} *
             F(amplitudes[i]);
    }
    return sum;
  }
};

/// A building, or an ellipsoid that is a mound or a shrub. Its lower part is underground.
struct Landmark {
  Vec3f centre{};
  Vec3f half_size{};
  Vec2f heading{1, 0};  ///< Where its own x axis points.
  Vec3f color{};
  float foliage = 0;  ///< As in Cover.
  std::uint32_t key = 0;
  bool is_round = false;

  /// To the frame in which it is the unit cube or ball.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec3<F> to_unit(const Vec3<F>& v) const {
    return {(v[0] * heading[0] + v[1] * heading[1]) * (1 / half_size[0]),
            (v[1] * heading[0] - v[0] * heading[1]) * (1 / half_size[1]),
            v[2] * (1 / half_size[2])};
  }

  /// Where a line enters it and leaves it, in steps of `ray`. If it misses, it leaves first.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec2<F> passage(const Vec3<F>& origin, const Vec3<F>& ray) const {
    const Vec3<F> from = to_unit(origin - centre.cast<F>()), toward = to_unit(ray);
    if (is_round) {
      const F rate = 1 / squared_norm(toward);
      const F middle = -dot(from, toward) * rate;
      const F inside2 = 1 - squared_norm(from + toward * middle);
      const F half = sqrt(max(inside2 * rate, F(0)));
      return {middle - half, middle + half};
    }
    Vec2<F> span{F(-1e9F), F(1e9F)};
    TIEPOINT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const F rate = 1 / (toward[axis] + 1e-20F);
      span = {max(span[0], -from[axis] * rate - abs(rate)),
              min(span[1], -from[axis] * rate + abs(rate))};
    }
    return span;
  }
};

/// What a surface is made of.
template <class F>
struct Cover {
  Vec3<F> color;
  F roughness;  ///< The contrast of its grain.
  F foliage;    ///< From 0 to 1: how much of its finest grain the wind changes between photos.
};

/// An item is a pixel, in rows that are padded to whole tiles.
struct RenderLand {
  static constexpr int kLanes = 8;
  static constexpr int kTile = 32;
  static constexpr int kGrains = 12;
  static constexpr int kStones = 3;

  int width;
  int height;
  int tiles_across;
  float focal;
  float distortion;  ///< SIMPLE_RADIAL's.
  Mat3f world_from_cam;
  float altitude;  ///< Of the camera, above the relief's zero.
  float exposure;
  std::uint32_t moment;  ///< The key of the wind and of the sensor's noise.
  float wind;            ///< As in Moment.
  Vec3f to_sun;

  Relief relief;
  Lattice parcels;
  Lattice grains[kGrains];  ///< From coarse to fine.
  Lattice stones[kStones];

  /// Those that a tile may show, or the shadows of: from its start to the next tile's.
  const Landmark* landmarks;
  const std::uint16_t* tile_landmarks;
  const std::uint32_t* tile_starts;

  std::uint8_t* pixels;  ///< RGB, without padding.

  template <int N>
  TIEPOINT_HD void operator()(Pack<N> items) const {
    using F = Wide<float, N>;
    const auto first = static_cast<std::uint32_t>(items.first);
    const int y = first / (tiles_across * kTile), x = first % (tiles_across * kTile);
    if (x >= width) return;
    const F column = items.gather([&](std::size_t i) { return x + 0.5F + int(i - items.first); });
    const Vec2<F> plane = undistort<F>({column - width / 2.0F, F(y + 0.5F - height / 2.0F)});
    const Vec3<F> light = gather_light(plane, y / kTile * tiles_across + x / kTile);

    const F gain = exposure * (1 - 0.3F * squared_norm(plane));
    BitsOf<F> key = scramble(convert<std::uint32_t>(convert<std::int32_t>(column)) * kKeyAcross +
                             (y * kKeyDown + moment));
    const F speckle = 3.5F * (draw(key) + draw(key));
    std::uint8_t* out = pixels + 3 * (static_cast<std::size_t>(y) * width + x);
    for (int channel = 0; channel < 3; ++channel) {
      const F exposed = max(light[channel] * gain, F(0));
      const F level = sqrt(1.5F * exposed / (1 + 0.6F * exposed)) + speckle * (1.0F / 255);
      const auto bytes = convert<std::int32_t>(255 * clamp_to_unit(level));
      for (int i = 0; i < min(N, width - x); ++i) out[3 * i + channel] = lane(bytes, i);
    }
  }

 private:
  template <class F>
  struct Hit {
    F depth;
    Vec3<F> normal;  ///< Of any length.
    Vec2<F> at;      ///< In the texture.
    BitsOf<F> face;  ///< The texture's key: 0 on the ground.
    F landmark;      ///< Its index, or -1.
    Vec3<F> color;
    F foliage;
  };

  /// From pixels about the image's centre to the plane at depth 1.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec2<F> undistort(const Vec2<F>& pixel) const {
    const Vec2<F> seen = pixel * F(1 / focal);
    const F bend = squared_norm(seen) * distortion;
    F scale = 1 - bend;
    for (int i = 0; i < 2; ++i) {
      scale -= (scale + bend * scale * scale * scale - 1) / (1 + 3 * bend * scale * scale);
    }
    return seen * scale;
  }

  /// One ray for a pixel, and four more where an edge runs through it.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec3<F> gather_light(const Vec2<F>& plane, int tile) const {
    const auto ray_of = [&](int sample) {
      const float step = sample == 0 ? 0 : (sample % 2 == 0 ? 0.15F : -0.15F) / focal;
      const Vec2f shift = sample < 3 ? Vec2f{3 * step, step} : Vec2f{-step, 3 * step};
      return world_from_cam.cast<F>() * Vec3<F>{plane[0] + shift[0], plane[1] + shift[1], F(1)};
    };
    const Hit<F> ground = meet_ground(ray_of(0));
    const F level = dot(ground.normal, ray_of(0)) * ground.depth;
    const auto hit_of = [&](const Vec3<F>& ray) {
      Hit<F> hit = ground;
      hit.depth = level / dot(ground.normal, ray);
      hit.at = {ray[0] * hit.depth, ray[1] * hit.depth};
      for (std::uint32_t i = tile_starts[tile]; i < tile_starts[tile + 1]; ++i) {
        meet_landmark(tile_landmarks[i], ray, hit);
      }
      return hit;
    };
    F is_edge = 0;
    BitsOf<F> last_face = 0;
    const int probes = tile_starts[tile] < tile_starts[tile + 1] ? 4 : 0;
    TIEPOINT_NO_UNROLL
    for (int sample = 1; sample <= probes; ++sample) {
      const BitsOf<F> face = hit_of(ray_of(sample)).face;
      if (sample > 1) is_edge = select(face != last_face, F(1), is_edge);
      last_face = face;
    }
    const int samples = any(is_edge > 0) ? 5 : 1;
    Vec3<F> sum{F(0), F(0), F(0)};
    TIEPOINT_NO_UNROLL
    for (int sample = 0; sample < samples; ++sample) {
      const Vec3<F> ray = ray_of(sample);
      sum += shade(hit_of(ray), ray, tile) * select(is_edge > 0, F(0.2F), F(sample == 0 ? 1 : 0));
    }
    return sum;
  }

  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Hit<F> meet_ground(const Vec3<F>& ray) const {
    Hit<F> hit{(relief.at(Vec2f{})[0] - altitude) / ray[2], {}, {}, 0U, F(-1), {}, F(0)};
    for (int i = 0; i < 12; ++i) {
      const Vec3<F> ground = relief.at<F>({ray[0] * hit.depth, ray[1] * hit.depth});
      hit.normal = {-ground[1], -ground[2], F(1)};
      const F step =
          (ground[0] - altitude - ray[2] * hit.depth) / min(dot(hit.normal, ray), 0.5F * ray[2]);
      hit.depth += step;
      if (!any(abs(step) > 0.02F)) break;  // Newton's method: what is left is about its square.
    }
    return hit;
  }

  template <class F>
  TIEPOINT_INLINE void meet_landmark(int index, const Vec3<F>& ray, Hit<F>& hit) const {
    const Landmark& solid = landmarks[index];
    const Vec2<F> span = solid.passage<F>({F(0), F(0), F(0)}, ray);
    const auto is_nearer = span[0] < min(span[1], hit.depth);
    if (!any(is_nearer)) return;
    const Vec3<F> unit = solid.to_unit(ray * span[0] - solid.centre.cast<F>());
    const Vec3<F> local{unit[0] * solid.half_size[0], unit[1] * solid.half_size[1],
                        unit[2] * solid.half_size[2]};
    Vec3<F> out = unit;
    Vec2<F> at{local[0], local[1]};
    BitsOf<F> face = solid.key | 1U;
    if (!solid.is_round) {
      const F outmost = max(max(abs(unit[0]), abs(unit[1])), abs(unit[2]));
      TIEPOINT_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        out[axis] = select(abs(unit[axis]) < outmost, F(0), unit[axis]);
      }
      at = {select(out[0] != 0, local[2], local[0]), select(out[1] != 0, local[2], local[1])};
      face += convert<std::uint32_t>(convert<std::int32_t>(2.2F * out[0] + 4.2F * out[1]));
    }
    const F along = out[0] * (1 / solid.half_size[0]), across = out[1] * (1 / solid.half_size[1]);
    const Vec3<F> normal{along * solid.heading[0] - across * solid.heading[1],
                         along * solid.heading[1] + across * solid.heading[0],
                         out[2] * (1 / solid.half_size[2])};
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) {
      hit.normal[i] = select(is_nearer, normal[i], hit.normal[i]);
      hit.color[i] = select(is_nearer, F(solid.color[i]), hit.color[i]);
    }
    hit.at = {select(is_nearer, at[0], hit.at[0]), select(is_nearer, at[1], hit.at[1])};
    hit.depth = select(is_nearer, span[0], hit.depth);
    hit.face = select(is_nearer, face, hit.face);
    hit.landmark = select(is_nearer, F(index), hit.landmark);
    hit.foliage = select(is_nearer, F(solid.foliage), hit.foliage);
  }

  /// Parcels of grass, soil and gravel, between winding tracks.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Cover<F> cover_of(const Hit<F>& hit) const {
    const Noise<F> winding = noise_at(grains[0].place(hit.at));
    const F shift = 7 * winding.value;
    auto [key, within] = parcels.place<F>({hit.at[0] + shift, hit.at[1] - shift});
    const F to_border = 0.5F - max(abs(within[0] - 0.5F), abs(within[1] - 0.5F));
    const F inside = clamp_to_unit(to_border * parcels.spacing * 2 - 1);
    const F green = clamp_to_unit(0.6F + 1.5F * draw(key)) * inside;
    const F pale = clamp_to_unit(draw(key)) * inside + (1 - inside);
    const Vec3f soil{0.24F, 0.16F, 0.09F}, gravel{0.36F, 0.33F, 0.28F}, grass{0.13F, 0.21F, 0.06F};
    const auto is_ground = hit.landmark < 0;
    Cover<F> cover{{},
                   select(is_ground, 1 + 0.35F * draw(key) * inside, F(0.9F)),
                   select(is_ground, 0.3F + 0.7F * green, hit.foliage)};
    TIEPOINT_UNROLL
    for (int i = 0; i < 3; ++i) {
      const F bare = soil[i] + (gravel[i] - soil[i]) * pale;
      cover.color[i] = select(is_ground, bare + (grass[i] - bare) * green, hit.color[i]);
    }
    return cover;
  }

  /// Reflectance about 1: octaves of noise and strewn stones, down to what `footprint` can show.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE F mottle(const Hit<F>& hit, const Cover<F>& cover,
                                         const F& footprint) const {
    const auto is_ground = hit.landmark < 0;
    const F per_metre = 1 / footprint;
    const auto place_on = [&](const Lattice& lattice, std::uint32_t layer) {
      return lattice.place<F>(
          hit.at,
          {select(is_ground, F(lattice.start[0]), F(0)),
           select(is_ground, F(lattice.start[1]), F(0))},
          select(is_ground, BitsOf<F>(lattice.key), hit.face * (2 * layer + 1)));
    };
    constexpr float kBlade = 0.15F;  // Metres. The wind moves what is finer.
    F sum = 0, fine = 0;
    TIEPOINT_NO_UNROLL
    for (int i = 1; i < kGrains; ++i) {
      const F shown = clamp_to_unit(grains[i].spacing * per_metre - 1.2F);
      if (!any(shown > 0)) break;
      LatticePlace<F> place = place_on(grains[i], i);
      F value = noise_at(place).value;
      if (grains[i].spacing < kBlade) {
        place.key += moment;
        value += (wind * noise_at(place).value - 0.25F * value) * cover.foliage;
        fine += value * shown;
      }
      sum += value * shown;
    }
    F reflectance = square(1 + 0.11F * cover.roughness * sum);
    TIEPOINT_NO_UNROLL
    for (int i = 0; i < kStones; ++i) {
      auto [key, within] = place_on(stones[i], kGrains + i);
      const F radius = 0.2F * draw(key) - 0.1F * cover.foliage;
      const Vec2<F> off{within[0] - 0.5F + 0.2F * draw(key), within[1] - 0.5F + 0.2F * draw(key)};
      const F size = stones[i].spacing * per_metre;
      const F in_stone = clamp_to_unit((radius * (1 + 0.3F * fine) - norm(off)) * size * 0.7F);
      reflectance *= 1 + in_stone * (0.15F + 0.85F * draw(key));
    }
    return reflectance;
  }

  template <class F>
  [[nodiscard]] TIEPOINT_INLINE Vec3<F> shade(const Hit<F>& hit, const Vec3<F>& ray,
                                              int tile) const {
    const Vec3<F> normal = normalized(hit.normal);
    F sun = max(dot(normal, to_sun.cast<F>()), F(0));
    for (std::uint32_t i = tile_starts[tile]; i < tile_starts[tile + 1]; ++i) {
      const int index = tile_landmarks[i];
      // The less of a solid lies before the sun, the paler its shadow, whose edge is thus soft.
      const Vec2<F> span = landmarks[index].passage(ray * hit.depth, to_sun.cast<F>());
      const F dimmed = clamp_to_unit(span[1] - max(span[0], F(0)));
      sun *= select(hit.landmark == F(index), F(1), 1 - dimmed);
    }
    const Cover<F> cover = cover_of(hit);
    const F slant = max(abs(dot(normal, ray)), F(0.05F));
    const F reflectance = mottle(hit, cover, hit.depth / (focal * sqrt(slant)));
    return {cover.color[0] * reflectance * (0.45F + 1.1F * sun),
            cover.color[1] * reflectance * (0.50F + 1.0F * sun),
            cover.color[2] * reflectance * (0.62F + 0.8F * sun)};
  }
};

}  // namespace tiepoint
