// What the mapper may change.
#pragma once

#include <cstdint>
#include <optional>

namespace tiepoint {

/// Of a camera's parameters.
struct Refinement {
  bool focal_length = true;
  bool distortion = true;
  /// Unless set: where the focal length is refined, and the photos constrain it.
  std::optional<bool> principal_point{};
};

/// Of a model that it goes on from.
enum class Extension : std::uint8_t {
  kTriangulate,  ///< Adds and moves points. The poses stay, and cameras go by the Refinement.
  kRegister,     ///< Places more images. The model's cameras, poses and points stay.
  kGrow,         ///< Adds both. The model's cameras and poses stay.
  kContinue      ///< Adds both, and adjusts everything.
};

}  // namespace tiepoint
