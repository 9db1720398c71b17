// The kernels of preconditioned conjugate gradients, but for the products with the matrix.
#pragma once

#include "graph/hessian_kernels.h"

namespace tiepoint::graph {

/// Factorises each kept variable's damped block, into the place that it has among H's values.
struct FactoriseBlocks {
  static constexpr std::size_t kGrain = 256;
  HessianView hessian;
  const double* scales;
  Damping damping;
  double* factors;

  TIEPOINT_HD void operator()(std::size_t variable) const {
    if (hessian.placements[variable].rows == 0) return;
    const int n = hessian.placements[variable].dimension;
    const std::size_t first = hessian.own_block(variable).first_value;
    const double* own_scales = scales + hessian.placements[variable].first_coordinate;
    double* lower = factors + first;  // With reciprocals on the diagonal.
    for (int row = 0; row < n; ++row) {
      for (int col = 0; col <= row; ++col) {
        double rest = hessian.values[first + row * n + col];
        if (col == row) rest += damping.added(own_scales[row]);
        for (int k = 0; k < col; ++k) rest -= lower[row * n + k] * lower[col * n + k];
        lower[row * n + col] = col == row ? 1 / sqrt(rest) : rest * lower[col * n + col];
      }
    }
  }
};

/// Turns each landmark's Jₗᵀ Jₖ x into the step that goes with x.
template <class T>
struct SolveLandmarks {
  static constexpr int kLanes = 1;
  const LandmarkBlock* blocks;
  Damping damping;
  bool follows_descent;  ///< If not, the step only undoes x.
  Vec3<T>* sums;
  Vec3d* steps;  ///< A copy that is not rounded; may be null.

  TIEPOINT_HD void operator()(std::size_t i) const {
    Vec3d pull = -sums[i].template cast<double>();
    if (follows_descent) pull += blocks[i].descent;
    const Vec3d step = blocks[i].factor(damping).solve(pull);
    sums[i] = step.cast<T>();
    if (steps != nullptr) steps[i] = step;
  }
};

/// The vectors of a search. Its unknowns are the kept variables and, unless they are eliminated,
/// the landmarks. A thread group takes a slice of those.
template <class T>
struct Search {
  static constexpr int kGroupSize = 256;
  HessianView hessian;
  const double* scales;
  const double* factors;
  const LandmarkBlock* blocks;
  Damping damping;
  std::size_t kept_variables;
  std::size_t kept_coordinates;
  std::size_t variables;
  std::size_t slices;

  double* solution;
  double* residual;
  double* product;  ///< The matrix times the direction, and then the preconditioned residual.
  T* direction;     ///< Rounded before any use, so that all products see the same.
  const T* landmark_products;

  /// Shares out the calls `body(variable, its first coordinate, how many)`.
  template <class Group, class Body>
  TIEPOINT_INLINE void for_each_variable(Group& group, std::size_t slice, Body body) const {
    const std::size_t first = slice * variables / slices;
    group.for_each((slice + 1) * variables / slices - first, [&](std::size_t i) {
      const std::size_t variable = first + i;
      if (variable >= kept_variables) {
        body(variable, kept_coordinates + 3 * (variable - kept_variables), 3);
      } else {
        const Placement placement = hessian.placements[variable];
        body(variable, placement.first_coordinate, int{placement.dimension});
      }
    });
  }

  /// Writes M⁻¹ residual to `product`.
  TIEPOINT_INLINE void precondition(std::size_t variable, std::size_t first, int n) const {
    const double* r = residual + first;
    double* z = product + first;
    if (variable >= kept_variables) {
      const Vec3d solved =
          blocks[variable - kept_variables].factor(damping).solve({r[0], r[1], r[2]});
      for (int i = 0; i < 3; ++i) z[i] = solved[i];
    } else if (hessian.placements[variable].rows == 0) {
      for (int i = 0; i < n; ++i) z[i] = 0;
    } else {
      const double* lower = factors + hessian.own_block(variable).first_value;
      for (int row = 0; row < n; ++row) {
        double rest = r[row];
        for (int k = 0; k < row; ++k) rest -= lower[row * n + k] * z[k];
        z[row] = rest * lower[row * n + row];
      }
      for (int row = n - 1; row >= 0; --row) {
        double rest = z[row];
        for (int k = row + 1; k < n; ++k) rest -= lower[k * n + row] * z[k];
        z[row] = rest * lower[row * n + row];
      }
    }
  }
};

/// The right-hand side: the descent, less `product` if that is what elimination takes from it.
template <class T>
struct StartResidual {
  Search<T> search;
  const double* descent;
  bool subtracts;

  TIEPOINT_HD void operator()(std::size_t i) const {
    if (i < search.kept_coordinates) {
      search.residual[i] = descent[i] - (subtracts ? search.product[i] : 0);
    } else {
      const std::size_t within = i - search.kept_coordinates;
      search.residual[i] = search.blocks[within / 3].descent.entries[within % 3];
    }
  }
};

/// Adds the damping to the product, and sums each slice's slope and curvature along the direction.
template <class T>
struct MeasureDirection {
  static constexpr int kGroupSize = Search<T>::kGroupSize;
  Search<T> search;
  Vec2d* measures;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t slice) const {
    Vec2d partial{};
    search.for_each_variable(group, slice, [&](std::size_t variable, std::size_t first, int n) {
      const bool is_kept = variable < search.kept_variables;
      for (int k = 0; k < n; ++k) {
        const std::size_t i = first + k;
        const double own = is_kept ? search.scales[i]
                                   : search.blocks[variable - search.kept_variables].hessian(k, k);
        const double undamped =
            is_kept ? search.product[i] : search.landmark_products[i - search.kept_coordinates];
        search.product[i] = undamped + search.damping.added(own) * search.direction[i];
        partial += Vec2d{search.residual[i], search.product[i]} * search.direction[i];
      }
    });
    const Vec2d total{group.sum(partial[0]), group.sum(partial[1])};
    if (group.rank() == 0) measures[slice] = total;
  }
};

/// Moves along the direction, or without measures starts from zero, and sums each slice's rᵀ M⁻¹ r.
/// Those sums are zero where rounding has left no curvature.
template <class T>
struct MoveAndPrecondition {
  static constexpr int kGroupSize = Search<T>::kGroupSize;
  Search<T> search;
  const Vec2d* measures;
  double* sizes;

  template <class Group>
  TIEPOINT_HD void operator()(Group& group, std::size_t slice) const {
    double length = 0;
    if (measures != nullptr) {
      Vec2d partial{};
      group.for_each(search.slices, [&](std::size_t i) { partial += measures[i]; });
      const double slope = group.sum(partial[0]);
      const double curvature = group.sum(partial[1]);
      if (curvature <= 0) {
        if (group.rank() == 0) sizes[slice] = 0;
        return;
      }
      length = slope / curvature;
    }
    double size = 0;
    search.for_each_variable(group, slice, [&](std::size_t variable, std::size_t first, int n) {
      for (std::size_t i = first; measures != nullptr && i < first + n; ++i) {
        search.solution[i] += length * search.direction[i];
        search.residual[i] -= length * search.product[i];
      }
      search.precondition(variable, first, n);
      for (std::size_t i = first; i < first + n; ++i) {
        size += search.product[i] * search.residual[i];
        if (measures == nullptr) search.solution[i] = 0 * search.product[i];  // Failure must show.
      }
    });
    size = group.sum(size);
    if (group.rank() == 0) sizes[slice] = size;
  }
};

/// direction = source + keep × direction
template <class T>
struct TurnDirection {
  const double* source;
  double keep;
  T* direction;

  TIEPOINT_HD void operator()(std::size_t i) const {
    direction[i] = static_cast<T>(source[i] + (keep == 0 ? 0 : keep * direction[i]));
  }
};

}  // namespace tiepoint::graph
