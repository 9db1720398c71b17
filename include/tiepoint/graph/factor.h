// What a type of factor is, and how its derivatives are taken. A factor is a struct that derives
// from Joins<its variables>, with
//
//   kResiduals  the length of its residual;
//   Data        what each factor has of its own: its observation, and anything else;
//   residual    (data, states...) -> Vector<T, kResiduals>, templated on the scalar T and marked
//               TIEPOINT_HD;
//   linearize   optional: (data, states...) -> Linearization, in place of automatic derivatives;
//   Loss        optional: a type of its own, in place of those in loss.h.
//
// Data that is a Matrix of numbers arrives as a Matrix of T, and lets the CPU take four factors at
// once: such a residual uses select() in place of `if` (see scalar.h). Any other trivially copyable
// Data arrives as it is, one factor at a time, and then the residual may branch.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tiepoint/detail/dual.h"
#include "tiepoint/detail/lanes.h"
#include "tiepoint/graph/loss.h"
#include "tiepoint/graph/variables.h"

namespace tiepoint::graph {

template <class... Variables>
struct Joins {
  struct Data {};
  using Loss = graph::Loss;

  static constexpr int kArity = sizeof...(Variables);
  static constexpr int kColumns = (Variables::kDimension + ...);

  template <std::size_t Slot>
  using VariableAt = std::tuple_element_t<Slot, std::tuple<Variables...>>;

  /// A tuple that has an Of<V> for each of the variables.
  template <template <class> class Of>
  using Each = std::tuple<Of<Variables>...>;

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

/// Dual numbers at `values`, as the inputs from `first` on.
template <class D, class T, int N>
TIEPOINT_INLINE Vector<D, N> inputs(const Vector<T, N>& values, int first) {
  Vector<D, N> result;
  TIEPOINT_UNROLL
  for (int i = 0; i < N; ++i) result[i] = D::input(values[i], first + i);
  return result;
}

namespace detail {

template <class Data, class T>
struct DataIn {
  using Type = Data;
};
template <class Number, int Rows, int Cols, class T>
struct DataIn<Matrix<Number, Rows, Cols>, T> {
  using Type = Matrix<T, Rows, Cols>;
};

/// The form in which a residual in the scalar T receives its data.
template <class F, class T>
using DataOf = typename DataIn<typename F::Data, T>::Type;

template <class F>
concept HasNumericData = !std::is_same_v<DataOf<F, float>, DataOf<F, double>>;

template <class F, class T, class Slots = std::make_index_sequence<F::kArity>>
struct Calls;
template <class F, class T, std::size_t... Slots>
struct Calls<F, T, std::index_sequence<Slots...>> {
  static constexpr bool kResidual =
      requires(DataOf<F, T> data, StateOf<typename F::template VariableAt<Slots>, T>... states) {
        F::residual(data, states...);
      };
  static constexpr bool kLinearize =
      requires(DataOf<F, T> data, StateOf<typename F::template VariableAt<Slots>, T>... states) {
        F::linearize(data, states...);
      };
};

template <class F>
concept HasOwnDerivatives = Calls<F, double>::kLinearize;

/// A state with its derivatives by its own step.
template <class V, class T>
TIEPOINT_INLINE StateOf<V, Dual<T, V::kDimension>> differentiate(const StateOf<V, T>& state) {
  using D = Dual<T, V::kDimension>;
  StateOf<V, D> result;
  TIEPOINT_UNROLL
  for (int i = 0; i < kStateSize<V>; ++i) {
    const T& number = numbers_of<const T>(state)[i];
    numbers_of<D>(result)[i] = HasUpdateRule<V> ? D(number) : D::input(number, i);
  }
  if constexpr (HasUpdateRule<V>) {
    return V::retract(result, inputs<D>(Vector<T, V::kDimension>{}, 0));
  } else {
    return result;
  }
}

/// The same, with those derivatives among the factor's columns.
template <class F, std::size_t Slot, class T, class State>
TIEPOINT_INLINE auto among_columns(const State& own) {
  using V = typename F::template VariableAt<Slot>;
  using D = Dual<T, F::kColumns>;
  StateOf<V, D> result;
  TIEPOINT_UNROLL
  for (int i = 0; i < kStateSize<V>; ++i) {
    const auto& from = numbers_of<const Dual<T, V::kDimension>>(own)[i];
    D to(from.value);
    to.derivatives.set_block(F::first_column(Slot), 0, from.derivatives);
    numbers_of<D>(result)[i] = to;
  }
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

template <class F, class T>
DataOf<F, T> data_in(const typename F::Data& data) {
  if constexpr (HasNumericData<F>) {
    return data.template cast<T>();
  } else {
    return data;
  }
}

}  // namespace detail

/// Where a factor's own derivatives differ most from the automatic ones.
struct JacobianCheck {
  /// Their difference over the largest automatic entry of that column, or over 1 if that is less.
  /// Rounding alone leaves about 10⁻¹⁵.
  double error = 0;
  int row = 0;
  int column = 0;  ///< −1 for the residual itself.
  double own = 0;
  double automatic = 0;
};

/// Compares F::linearize() with the derivatives of F::residual(), at one place.
template <class F, class... States>
JacobianCheck check_jacobian(const typename F::Data& data, const States&... states) {
  const auto own = F::linearize(detail::data_in<F, double>(data), states...);
  const auto automatic = [&]<std::size_t... Slots>(std::index_sequence<Slots...>) {
    return detail::split_derivatives(F::residual(
        detail::data_in<F, Dual<double, F::kColumns>>(data),
        detail::among_columns<F, Slots, double>(
            detail::differentiate<typename F::template VariableAt<Slots>, double>(states))...));
  }(std::index_sequence_for<States...>{});

  JacobianCheck worst;
  for (int column = -1; column < F::kColumns; ++column) {
    const auto given = column < 0 ? own.residual : own.jacobian.col(column);
    const auto right = column < 0 ? automatic.residual : automatic.jacobian.col(column);
    double size = 1;
    for (const double entry : right.entries) size = max(size, abs(entry));
    for (int row = 0; row < F::kResiduals; ++row) {
      const double error = abs(given[row] - right[row]) / size;
      if (error > worst.error || std::isnan(error)) {
        worst = {error, row, column, given[row], right[row]};
      }
    }
  }
  return worst;
}

}  // namespace tiepoint::graph
