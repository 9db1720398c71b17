// The kernels that eliminate the landmarks for a direct solve, and that bring them back.
#pragma once

#include "graph/edge_kernels.h"
#include "graph/landmark_kernels.h"

namespace tiepoint::graph {

/// What ties one row of the reduced system to one landmark: a row of W = Jₖᵀ Jₗ L⁻ᵀ. The reduced
/// matrix is H − W Wᵀ. A landmark's couplings lie together, by rising row.
template <class T>
struct alignas(4 * sizeof(T)) Coupling {
  Vec3<T> weights;
  Index row;
};

/// Adds a batch's share to each landmark's couplings. Those need the blocks of all batches: the
/// last batch to add to them does so here, while its rows are in the cache. The landmark's columns
/// are whitened in double precision, so that rounding costs no more for a distant point than a near
/// one.
template <class T>
struct CoupleLandmarks {
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 256;
  LandmarkRows<T> factors;
  bool completes_blocks;
  LandmarkBlock* blocks;
  Damping damping;
  const SlotArrays* slots;
  int arity;
  const Link* links;  ///< For each kept slot, at each of the section's places in the list.
  const Placement* placements;
  Coupling<T>* couplings;
  Vec3<T>* whitened_descents;  ///< L⁻¹ × descent

  TIEPOINT_HD void operator()(std::size_t item) const {
    const std::size_t landmark = factors.first_landmark + item;
    LandmarkBlock block = blocks[landmark];
    if (completes_blocks) {
      factors.add_to(landmark, block);
      blocks[landmark] = block;
    }
    const auto factor = block.factor(damping);
    whitened_descents[item] = factor.solve_lower(block.descent).template cast<T>();
    const FreeMask free = factors.free[landmark];
    const auto whiten = [&](const T* row) {
      return factor.solve_lower(factors.template slopes<double>(row, free)).template cast<T>();
    };
    const Rows<T>& rows = factors.rows;
    for (Index place = factors.starts[landmark]; place < factors.starts[landmark + 1]; ++place) {
      const std::size_t first = rows.first_row(factors.factors[place]);
      // Two rows at a time, of which a missing one has no weight.
      for (int i = 0; i < rows.residuals; i += 2) {
        const T* upper = rows.row(first + i);
        const T* lower = rows.row(first + min(i + 1, rows.residuals - 1));
        couple(links + (place - rows.first_factor) * (arity - 1), i > 0, upper, whiten(upper),
               lower, i + 1 < rows.residuals ? whiten(lower) : Vec3<T>{});
      }
    }
  }

 private:
  TIEPOINT_INLINE void couple(const Link* own_links, bool adds, const T* upper,
                              const Vec3<T>& upper_weights, const T* lower,
                              const Vec3<T>& lower_weights) const {
    for (int slot = 0; slot < arity; ++slot) {
      int column = slots[slot].first_column;
      if (column == factors.column) continue;
      const Link link = *own_links++;
      const Placement placement = placements[link.variable];
      Coupling<T>* target = couplings + link.coupling;
      Index row = placement.first_row;
      for (FreeMask left = placement.free; left != 0; left >>= 1U, ++column) {
        if ((left & 1U) == 0) continue;
        Coupling<T> coupling{upper_weights * upper[column] + lower_weights * lower[column], row++};
        if (adds || link.is_first == 0) coupling.weights += target->weights;
        *target++ = coupling;
      }
    }
  }
};

/// The landmarks' steps that go with those of the rows.
template <class T>
struct BackSubstitute {
  static constexpr int kGroupSize = 8;
  static constexpr int kLanes = 1;
  static constexpr std::size_t kGrain = 512;
  const Coupling<T>* couplings;
  const Index* landmark_couplings;
  const LandmarkBlock* blocks;
  Damping damping;
  const double* row_steps;
  Vec3d* steps;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t landmark) const {
    const Index first = landmark_couplings[landmark];
    Vec3d partial{};
    group.for_each(landmark_couplings[landmark + 1] - first, [&](Index i) {
      const Coupling<T> coupling = couplings[first + i];
      partial += coupling.weights.template cast<double>() * row_steps[coupling.row];
    });
    const Vec3d pull{group.sum(partial[0]), group.sum(partial[1]), group.sum(partial[2])};
    if (group.rank() != 0) return;
    const LandmarkBlock block = blocks[landmark];
    const auto factor = block.factor(damping);
    steps[landmark] = factor.solve_upper(factor.solve_lower(block.descent) - pull);
  }
};

}  // namespace tiepoint::graph
