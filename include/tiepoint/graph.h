// A factor graph that is edited through handles, and minimised on the CPU or a GPU. See
// graph/variables.h and graph/factor.h for writing types, graph/pose_factors.h and
// graph/reprojection.h for ready-made ones, and graph.cuh for your own on the GPU.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "tiepoint/detail/graph_types.h"
#include "tiepoint/graph/any_graph.h"

namespace tiepoint::graph {

template <class F>
using Information = Matrix<double, F::kResiduals, F::kResiduals>;

template <class F>
struct FactorOptions {
  typename F::Loss loss{};
  /// Of the residual: symmetric, and positive semi-definite. The identity if there is none.
  std::optional<Information<F>> information{};
  int level = 0;
};

/// AnyGraph has the rest of the calls, and the contract.
class Graph : public AnyGraph {
 public:
  template <class F>
  using Variables = typename F::template Each<Variable>;

  template <class V>
  Variable<V> add_variable(const StateOf<V>& state) {
    Variable<V> added;
    AnyGraph::add_variables(variable_type<V>(), numbers_of<const double>(state), {&any(added), 1});
    return added;
  }

  template <class V>
  std::vector<Variable<V>> add_variables(std::span<const StateOf<V>> states) {
    std::vector<Variable<V>> added(states.size());
    AnyGraph::add_variables(variable_type<V>(), reinterpret_cast<const double*>(states.data()),
                            {static_cast<AnyVariable*>(added.data()), added.size()});
    return added;
  }

  /// A variable may stand in `variables` more than once.
  template <class F>
  Factor<F> add_factor(const Variables<F>& variables, const typename F::Data& data = {},
                       const FactorOptions<F>& options = {}) {
    const auto handles = as_array<AnyVariable>(variables);
    std::array<AnyAmong, F::kArity> each;
    for (int slot = 0; slot < F::kArity; ++slot) each[slot].variables = {&handles[slot], 1};
    Factor<F> added;
    add<F>(each, &data, options, {static_cast<AnyFactor*>(&added), 1});
    return added;
  }

  /// Adds a factor for each element of `data`.
  template <class F>
  std::vector<Factor<F>> add_factors(const typename F::template Each<Among>& variables,
                                     std::span<const typename F::Data> data,
                                     const FactorOptions<F>& options = {}) {
    std::vector<Factor<F>> added(data.size());
    add<F>(as_array<AnyAmong>(variables), data.data(), options,
           {static_cast<AnyFactor*>(added.data()), added.size()});
    return added;
  }

  // These replace a part of what a handle names.
  template <class V>
  void set_state(Variable<V> variable, const StateOf<V>& state) {
    write_state(variable, numbers_of<const double>(state));
  }
  template <class F>
  void set_variables(Factor<F> factor, const Variables<F>& variables) {
    write_variables(factor, as_array<AnyVariable>(variables));
  }
  template <class F>
  void set_data(Factor<F> factor, const typename F::Data& data) {
    write_data(factor, &data);
  }
  template <class F>
  void set_loss(Factor<F> factor, const typename F::Loss& loss) {
    write_loss(factor, &loss);
  }
  template <class F>
  void set_information(Factor<F> factor, const Information<F>& information) {
    write_information(factor, information.entries);
  }

  template <class V>
  [[nodiscard]] StateOf<V> state(Variable<V> variable) const {
    return *reinterpret_cast<const StateOf<V>*>(state_of(variable));
  }
  template <class F>
  [[nodiscard]] typename F::Data data(Factor<F> factor) const {
    return *static_cast<const typename F::Data*>(data_of(factor));
  }
  template <class F>
  [[nodiscard]] Variables<F> variables(Factor<F> factor) const {
    Variables<F> result;
    int slot = 0;
    std::apply([&](auto&... each) { ((any(each) = variable_of(factor, slot++)), ...); }, result);
    return result;
  }

  /// At the current state, without the information and the loss.
  template <class F>
  [[nodiscard]] Linearization<double, F::kResiduals, F::kColumns> linearization(
      Factor<F> factor) const {
    Linearization<double, F::kResiduals, F::kColumns> result;
    read_linearizations({static_cast<const AnyFactor*>(&factor), 1}, result.residual.entries,
                        result.jacobian.entries);
    return result;
  }

  /// Compares a factor's own derivatives with automatic ones, at the current state.
  template <class F>
  [[nodiscard]] JacobianCheck check_jacobian(Factor<F> factor) const {
    return std::apply(
        [&](auto... each) { return graph::check_jacobian<F>(data(factor), state(each)...); },
        variables(factor));
  }

  /// For several variables, covariances() shares the work.
  template <class V>
  [[nodiscard]] Matrix<double, V::kDimension, V::kDimension> covariance(
      Variable<V> variable) const {
    Matrix<double, V::kDimension, V::kDimension> result;
    std::memcpy(result.entries, covariances({variable})[0].data(), sizeof(result));
    return result;
  }

  // All that the graph holds of one type.
  template <class V>
  [[nodiscard]] std::vector<Variable<V>> all_variables() const {
    return typed<Variable<V>>(variables_of(variable_type<V>()));
  }
  template <class F>
  [[nodiscard]] std::vector<Factor<F>> all_factors() const {
    return typed<Factor<F>>(factors_of(factor_type<F>()));
  }

 private:
  static AnyVariable& any(AnyVariable& variable) { return variable; }

  template <class Any, class Tuple>
  static auto as_array(const Tuple& tuple) {
    return std::apply([](const auto&... each) { return std::array{Any(each)...}; }, tuple);
  }

  template <class Typed, class Any>
  static std::vector<Typed> typed(const std::vector<Any>& handles) {
    std::vector<Typed> result;
    result.reserve(handles.size());
    for (const Any& handle : handles) result.push_back({handle});
    return result;
  }

  template <class F>
  void add(std::span<const AnyAmong> variables, const void* data, const FactorOptions<F>& options,
           std::span<AnyFactor> added) {
    AnyGraph::add_factors(factor_type<F>(), variables, data, &options.loss,
                          options.information ? options.information->entries : nullptr,
                          options.level, added);
  }
};

}  // namespace tiepoint::graph
