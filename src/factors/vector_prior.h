// The prior on a vector of any length.
#pragma once

#include "graph/untyped_kernels.h"

namespace tiepoint::graph {

/// The entries of [r J] for a vector's prior.
struct VectorPriorSource {
  TIEPOINT_INLINE double operator()(const detail::FactorWork& work, std::size_t item, int row,
                                    int col) const {
    if (col > 0) return col == row + 1 ? 1 : 0;
    const SlotArrays& slot = work.slots[0];
    const std::size_t factor = work.first + item;
    return slot.states[work.version][std::size_t{slot.variables[factor]} * slot.dimension + row] -
           work.data.of<double>(factor)[row];
  }
};

}  // namespace tiepoint::graph
