// What a type of factor is, and how its derivatives are taken. A factor is a struct that derives
// from Joins<its variables>, of which only the last may be a landmark, with
//
//   kResiduals  the length of its residual;
//   Data        a Matrix of float or double: what each factor has of its own;
//   residual    (data, prepared variables...) -> Vector<T, kResiduals>, templated on the scalar T
//               and written in the vocabulary of scalar.h;
//   linearize   if it sets kHasOwnDerivatives: (data, prepared variables...) -> Linearization.
//
// It sets kIsAlone if factors seldom share all their kept variables, as the edges of a pose graph.
#pragma once

#include <cstddef>
#include <tuple>

#include "graph/variables.h"
#include "tiepoint/detail/dual.h"

namespace tiepoint::graph {

template <class... Variables>
struct Joins {
  static constexpr int kArity = sizeof...(Variables);
  template <std::size_t Slot>
  using Variable = std::tuple_element_t<Slot, std::tuple<Variables...>>;

  static constexpr bool kHasLandmark = LandmarkVariable<Variable<kArity - 1>>;
  static_assert((int{LandmarkVariable<Variables>} + ...) == int{kHasLandmark},
                "only a factor's last variable may be a landmark");

  /// Variables that are no landmarks are "kept": they stay in the reduced system.
  static constexpr int kKeptArity = kArity - int{kHasLandmark};
  static constexpr int kColumns = (Variables::kDimension + ...);
  static constexpr int kLandmarkColumns = kHasLandmark ? Variable<kArity - 1>::kDimension : 0;
  static constexpr int kKeptColumns = kColumns - kLandmarkColumns;

  /// Where a variable's columns start in the Jacobian.
  TIEPOINT_HD static constexpr int first_column(int slot) {
    int column = 0;
    ((column += slot-- > 0 ? Variables::kDimension : 0), ...);
    return column;
  }
};

/// A residual, and its derivatives by the steps of the factor's variables, in their order.
template <class T, int Residuals, int Columns>
struct Linearization {
  Vector<T, Residuals> residual;
  Matrix<T, Residuals, Columns> jacobian;
};

template <class F>
concept HasOwnDerivatives = F::kHasOwnDerivatives;

template <class F>
concept IsAlone = F::kIsAlone;

/// How many factors the CPU takes at once. Only those with the same kept variables can go together.
template <class F>
inline constexpr int kFactorLanes = IsAlone<F> ? 1 : 4;

template <class T>
inline constexpr bool kIsDual = false;
template <class T, int N>
inline constexpr bool kIsDual<Dual<T, N>> = true;

template <class V, class State>
TIEPOINT_INLINE auto prepared(const State& state) {
  if constexpr (requires { V::prepare(state); }) {
    return V::prepare(state);
  } else {
    return state;
  }
}

/// Dual numbers at `values`, as the inputs from `first` on.
template <class D, class T, int N>
TIEPOINT_INLINE Vector<D, N> inputs(const Vector<T, N>& values, int first) {
  Vector<D, N> result;
  TIEPOINT_UNROLL
  for (int i = 0; i < N; ++i) result[i] = D::input(values[i], first + i);
  return result;
}

template <class T, int Residuals, int Columns>
TIEPOINT_INLINE Linearization<T, Residuals, Columns> split_derivatives(
    const Vector<Dual<T, Columns>, Residuals>& duals) {
  Linearization<T, Residuals, Columns> result;
  TIEPOINT_UNROLL
  for (int row = 0; row < Residuals; ++row) {
    result.residual[row] = duals[row].value;
    TIEPOINT_UNROLL
    for (int col = 0; col < Columns; ++col) result.jacobian(row, col) = duals[row].derivatives[col];
  }
  return result;
}

}  // namespace tiepoint::graph
