// All of a graph that does not depend on C++ types. Graph, in graph.h, adds the typed calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tiepoint/graph/handles.h"
#include "tiepoint/graph/linear_model.h"
#include "tiepoint/graph/solve.h"

namespace tiepoint::graph {

/// Edits take constant time, amortised. A handle that is stale or of another graph is an
/// InputError, and a call that throws has changed nothing.
class TIEPOINT_API AnyGraph {
 public:
  AnyGraph();
  AnyGraph(AnyGraph&& other) noexcept;
  AnyGraph& operator=(AnyGraph&& other) noexcept;
  ~AnyGraph();

  /// Removes the variable's factors too.
  void remove(AnyVariable variable);
  void remove(AnyFactor factor);
  void clear();
  [[nodiscard]] bool contains(AnyVariable variable) const;
  [[nodiscard]] bool contains(AnyFactor factor) const;
  [[nodiscard]] std::size_t variable_count() const;
  [[nodiscard]] std::size_t factor_count() const;

  /// Holds all of the variable, or some coordinates of its step besides those that are held.
  void fix(AnyVariable variable);
  void fix(AnyVariable variable, const std::vector<int>& coordinates);
  /// Lets all of it move again.
  void release(AnyVariable variable);
  [[nodiscard]] std::vector<int> fixed_coordinates(AnyVariable variable) const;

  /// Levels go from 0 to 255, and are all active at first. An inactive factor takes no part in
  /// solve(), cost(), covariances() and linearize().
  void set_level(AnyFactor factor, int level);
  void set_active(int level, bool is_active);
  [[nodiscard]] bool is_active(AnyFactor factor) const;

  /// Minimises the cost, and keeps the new states unless the outcome is kFailed.
  Summary solve(const SolveOptions& options = {});

  [[nodiscard]] double cost() const;

  /// eᵀ Ω e, before the loss; of an inactive factor too.
  [[nodiscard]] double chi2(AnyFactor factor) const;

  /// The marginal covariance of each variable's step, row by row, at the current state. It is zero
  /// for what is fixed, and huge or infinite along what the factors leave open. Throws if the
  /// derivatives are not finite, or the graph is too large and tangled to factorise.
  [[nodiscard]] std::vector<std::vector<double>> covariances(
      const std::vector<AnyVariable>& variables, std::string_view device = "auto") const;

  [[nodiscard]] LinearModel linearize(std::string_view device = "auto") const;

  // What follows is for Graph and for bindings. A type must outlive the graph. States, data, losses
  // and informations are as long as their type says.

  void add_variables(const VariableType& type, const double* states, std::span<AnyVariable> added);

  /// `loss` and `information` hold for all. A null information is the identity.
  void add_factors(const FactorType& type, std::span<const AnyAmong> variables, const void* data,
                   const void* loss, const double* information, int level,
                   std::span<AnyFactor> added);

  /// Returns whether the graph has no factor of the type. If so, the type need outlive it no more.
  bool forget(const FactorType& type);

  [[nodiscard]] const VariableType& type_of(AnyVariable variable) const;
  [[nodiscard]] const FactorType& type_of(AnyFactor factor) const;
  [[nodiscard]] std::vector<AnyVariable> variables_of(const VariableType& type) const;
  [[nodiscard]] std::vector<AnyFactor> factors_of(const FactorType& type) const;

  [[nodiscard]] const double* state_of(AnyVariable variable) const;
  [[nodiscard]] const void* data_of(AnyFactor factor) const;
  [[nodiscard]] const double* root_of(AnyFactor factor) const;  ///< Its square is the information.
  [[nodiscard]] AnyVariable variable_of(AnyFactor factor, int slot) const;

  void write_state(AnyVariable variable, const double* state);
  void write_variables(AnyFactor factor, std::span<const AnyVariable> variables);
  void write_data(AnyFactor factor, const void* data);
  void write_loss(AnyFactor factor, const void* loss);
  void write_information(AnyFactor factor, const double* information);

  void read_chi2(std::span<const AnyFactor> factors, double* chi2) const;
  /// For factors of one type, without information and loss.
  void read_linearizations(std::span<const AnyFactor> factors, double* residuals,
                           double* jacobians) const;

  struct Content;

 private:
  std::unique_ptr<Content> content_;
};

}  // namespace tiepoint::graph
