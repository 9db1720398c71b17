// Hashed grids over an endless plane, and the noise that they carry.
#pragma once

#include <cstdint>

#include "core/random.h"
#include "tiepoint/detail/lanes.h"
#include "tiepoint/matrix.h"

namespace tiepoint {

/// The 32-bit words that go with F, which is a float or lanes of them.
template <class F>
using BitsOf = decltype(convert<std::uint32_t>(F()));

/// Mixes a word well into its high bits.
template <class Bits>
TIEPOINT_INLINE Bits scramble(Bits word) {
  const auto fold = [&](unsigned shift) {
    if constexpr (Arithmetic<Bits>) {
      word ^= word >> shift;
    } else {
      word.values ^= word.values >> shift;
    }
  };
  fold(16);
  word *= 0x85ebca6bU;
  fold(13);
  return word * 0xc2b2ae35U;
}

/// Steps to the next hash, and returns it as a number in [-1, 1].
template <class Bits>
TIEPOINT_INLINE auto draw(Bits& word) {
  word = scramble(word);
  return convert<float>(convert<std::int32_t>(word)) * 0x1p-31F;
}

template <class F>
TIEPOINT_INLINE F clamp_to_unit(const F& x) {
  return min(max(x, F(0)), F(1));
}

/// What a step to the next cell adds to a key.
inline constexpr std::uint32_t kKeyAcross = 0x9e3779b1U;
inline constexpr std::uint32_t kKeyDown = 0x27d4eb2fU;

/// A place on a Lattice.
template <class F>
struct LatticePlace {
  BitsOf<F> key;   ///< Of its cell.
  Vec2<F> within;  ///< From 0 to 1.
};

/// A square grid, as seen from an origin near by: floats then do as well a thousand kilometres out.
struct Lattice {
  Vec2f axis{};   ///< Its x axis, in cells a metre.
  Vec2f start{};  ///< Where the origin lies in its cell.
  std::uint32_t key = 0;
  float spacing = 0;  ///< Metres.

  /// Each `seed` gives a grid of another direction and other keys.
  static Lattice around(const Vec2d& origin, double spacing, std::uint64_t seed) {
    Random random(seed);
    const Vec2f direction = normalized(Vec2d{1, random.uniform(-1, 1)}).cast<float>();
    const Vec2f axis = direction / static_cast<float>(spacing);
    const double x = axis[0] * origin[0] + axis[1] * origin[1] + random.uniform();
    const double y = axis[0] * origin[1] - axis[1] * origin[0] + random.uniform();
    const auto cell = [](double at) { return static_cast<std::int64_t>(floor(at)); };
    return {axis, Vec2d{x - floor(x), y - floor(y)}.cast<float>(),
            static_cast<std::uint32_t>(random.bits() + cell(x) * kKeyAcross + cell(y) * kKeyDown),
            static_cast<float>(spacing)};
  }

  /// `at` is in metres from the origin.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE LatticePlace<F> place(const Vec2<F>& at) const {
    return place<F>(at, start.cast<F>(), key);
  }

  /// On a grid of the same spacing and direction.
  template <class F>
  [[nodiscard]] TIEPOINT_INLINE LatticePlace<F> place(const Vec2<F>& at, const Vec2<F>& other_start,
                                                      const BitsOf<F>& other_key) const {
    const F x = at[0] * axis[0] + at[1] * axis[1] + other_start[0];
    const F y = at[1] * axis[0] - at[0] * axis[1] + other_start[1];
    const F left = floor(x), top = floor(y);
    const auto bits = [](const F& whole) {
      return convert<std::uint32_t>(convert<std::int32_t>(whole));
    };
    return {other_key + bits(left) * kKeyAcross + bits(top) * kKeyDown, {x - left, y - top}};
  }
};

template <class F>
struct Noise {
  F value;        ///< In [-1, 1].
  Vec2<F> slope;  ///< A cell, along the lattice's axes.
};

/// Smooth, with blobs about a cell across.
template <class F>
TIEPOINT_INLINE Noise<F> noise_at(const LatticePlace<F>& place) {
  const auto corner = [&](std::uint32_t step) {
    BitsOf<F> key = place.key + step;
    return draw(key);
  };
  const F first = corner(0), across = corner(kKeyAcross) - first, down = corner(kKeyDown) - first;
  const F twist = corner(kKeyAcross + kKeyDown) - first - across - down;
  const F x = place.within[0], y = place.within[1];
  const F u = x * x * (3 - 2 * x), v = y * y * (3 - 2 * y);
  return {first + across * u + (down + twist * u) * v,
          {(across + twist * v) * 6 * x * (1 - x), (down + twist * u) * 6 * y * (1 - y)}};
}

}  // namespace tiepoint
