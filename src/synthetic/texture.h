// Procedural stonework that never repeats.
#pragma once

#include <cstdint>

#include "tiepoint/matrix.h"

namespace tiepoint {

/// Linear light or reflectance: red, green, blue.
using Rgb = Vec3f;

struct Material {
  enum class Pattern : std::uint8_t {
    kMasonry,  ///< Courses of blocks.
    kPaving,   ///< Irregular stones or tiles.
  };
  Pattern pattern = Pattern::kMasonry;
  float piece = 1;  ///< The size of a stone, in metres.
  Rgb first{};      ///< Each stone's colour lies between these two.
  Rgb second{};
};

/// The reflectance around `at` (in metres), blurred over `footprint` so that it does not alias.
/// Each `key` gives an unrelated texture.
Rgb reflectance(const Material& material, std::uint64_t key, Vec2f at, float footprint);

}  // namespace tiepoint
