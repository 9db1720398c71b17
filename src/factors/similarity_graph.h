// Frames that are known relative to each other, but for a little.
#pragma once

#include <cstdint>
#include <span>

#include "tiepoint/similarity.h"

namespace tiepoint {

struct SimilarityEdge {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  Similarity a_from_b;
  /// Of the error, which is in b's frame: its shift, its turn and the logarithm of its scale.
  Matrix<double, 7, 7> information{};

  /// The root of eᵀ Ω e.
  [[nodiscard]] double strain(std::span<const Similarity> world_from_frame) const;
};

/// Minimises the sum of the squared strains, on the CPU. If that fails, nothing moves.
void relax_similarities(std::span<Similarity> world_from_frame,
                        std::span<const SimilarityEdge> edges);

}  // namespace tiepoint
