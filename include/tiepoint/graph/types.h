// Types of variable and factor as the compiled library sees them. Graph's templates make these by
// themselves; only a binding to another language names them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <typeinfo>
#include <vector>

#include "tiepoint/portability.h"
#include "tiepoint/stream.h"

namespace tiepoint::graph {

using Index = std::uint32_t;

namespace detail {
struct VariableWork;
struct FactorWork;
}  // namespace detail

/// What does a type's work on each device. `gpu` is empty where no .cu file has named the type.
template <class Work>
struct Kernels {
  std::function<void(const Work&, const Stream&)> cpu;
  std::function<void(const Work&, const Stream&)> gpu;
};

struct VariableType {
  const std::type_info* id = nullptr;
  int dimension = 0;
  int state_size = 0;  ///< In numbers.
  Kernels<detail::VariableWork> kernels;
  bool has_update_rule = false;
};

struct FactorType {
  const std::type_info* id = nullptr;  ///< If null, the type is told from others by its address.
  std::vector<const VariableType*> variables;
  int residuals = 0;
  std::size_t data_bytes = 0;
  std::size_t loss_bytes = 0;
  bool has_own_loss = false;
  Kernels<detail::FactorWork> kernels;

  [[nodiscard]] int columns() const {
    int sum = 0;
    for (const VariableType* variable : variables) sum += variable->dimension;
    return sum;
  }
};

/// Many factors at once, in host memory. Each array has a row for each.
struct FactorRows {
  std::size_t count = 0;
  std::span<const double> data;
  std::vector<std::span<const double>> states;  ///< For each of the factors' variables.
  std::span<double> residuals;                  ///< To be written.
  std::span<double> jacobians;                  ///< Likewise, row by row, unless it is empty.
};

/// A type of factor whose data are `data_size` numbers, and which `evaluate` computes on the CPU,
/// on the thread that called the graph. Without `has_derivatives`, they are central differences.
TIEPOINT_API FactorType batched_factor_type(std::vector<const VariableType*> variables,
                                            int residuals, int data_size, bool has_derivatives,
                                            std::function<void(const FactorRows&)> evaluate);

}  // namespace tiepoint::graph
