// The ids under which a model is written.
#pragma once

#include <cstdint>
#include <vector>

#include "tiepoint/model.h"

namespace tiepoint {

/// By index, and distinct within each list. See write_model() for the rule.
struct ModelIds {
  explicit ModelIds(const Model& model);

  std::vector<std::uint32_t> cameras;
  std::vector<std::uint32_t> rigs;  ///< Of each camera.
  std::vector<std::uint32_t> images;
  std::vector<std::uint32_t> frames;  ///< Of each image.
  std::vector<std::uint64_t> points;
};

}  // namespace tiepoint
