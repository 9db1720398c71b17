// The kernel that is compiled for each type of variable.
#pragma once

#include <cstddef>

#include "graph/layout.h"
#include "graph/variables.h"

namespace tiepoint::graph {

/// The solution of the damped normal equations.
struct Step {
  const double* rows;
  const Vec3d* landmarks;
};

template <class V>
struct Retract {
  const typename V::State* states;
  const Placement* placements;  ///< Of kept variables.
  Step step;
  typename V::State* moved;

  TIEPOINT_HD void operator()(std::size_t i) const {
    if constexpr (LandmarkVariable<V>) {
      moved[i] = V::retract(states[i], step.landmarks[i].template block<V::kDimension, 1>(0, 0));
    } else {
      const Placement placement = placements[i];
      const double* next = step.rows + placement.first_row;
      Vector<double, V::kDimension> own;
      TIEPOINT_UNROLL
      for (int k = 0; k < V::kDimension; ++k) own[k] = is_free(placement.free, k) ? *next++ : 0;
      moved[i] = placement.rows == 0 ? states[i] : V::retract(states[i], own);
    }
  }
};

}  // namespace tiepoint::graph
