// What a new model is made from.
#pragma once

#include <cstdint>
#include <vector>

#include "mapper/partial_model.h"

namespace tiepoint {

/// Images of a capture, by rising index.
using ImageGroup = std::vector<std::uint32_t>;

struct Groundwork {
  const Capture& capture;
  const MatchGraph& graph;
  std::vector<Camera> cameras;     ///< As they are first believed to be.
  std::vector<bool> is_available;  ///< By image.

  [[nodiscard]] PartialModel empty_model() const { return {capture, graph, cameras}; }

  /// A model's images are then no longer available.
  void take(const PartialModel& model) {
    for (const std::uint32_t image : model.placed()) is_available[image] = false;
  }

  /// The available images that chains of pairs among them link to `image`, which is one of them.
  [[nodiscard]] ImageGroup linked_to(std::uint32_t image) const;
  /// All such groups, largest first.
  [[nodiscard]] std::vector<ImageGroup> linked_groups() const;
};

}  // namespace tiepoint
