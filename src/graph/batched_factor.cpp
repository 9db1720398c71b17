// Factors that a callback computes many at a time.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "graph/untyped_kernels.h"
#include "tiepoint/detail/cpu_launch.h"

namespace tiepoint::graph {
namespace {

struct ArraySource {
  const double* residuals;
  const double* jacobians;
  int rows;
  int columns;

  double operator()(const detail::FactorWork& /*work*/, std::size_t item, int row, int col) const {
    return col == 0 ? residuals[item * rows + row]
                    : jacobians[(item * rows + row) * columns + col - 1];
  }
};

/// A power of two, so that adding it is exact. Its growth suits both a number whose size is its
/// scale and a coordinate that is merely far from the origin.
double difference_step(double size) {
  constexpr double kLeast = 0x1p-20;
  return std::ldexp(1, std::ilogb(std::sqrt(max(abs(size), kLeast))) - 17);
}

class Evaluation {
 public:
  Evaluation(const FactorType& type, const std::function<void(const FactorRows&)>& evaluate,
             const detail::FactorWork& work)
      : type_(type), evaluate_(evaluate), work_(work), residuals_(work.count * type.residuals) {
    const std::size_t data_size = type.data_bytes / sizeof(double);
    rows_ = {
        work.count, {work.data.of<double>(work.first), work.count * data_size}, {}, residuals_, {}};
    for (std::size_t slot = 0; slot < type.variables.size(); ++slot) {
      const SlotArrays& arrays = work.slots[slot];
      const std::size_t size = type.variables[slot]->state_size;
      std::vector<double>& states = states_.emplace_back(work.count * size);
      for (std::size_t i = 0; i < work.count; ++i) {
        std::copy_n(arrays.states[work.version] + arrays.variables[work.first + i] * size, size,
                    &states[i * size]);
      }
      rows_.states.emplace_back(states);
    }
  }

  void run(bool has_derivatives) && {
    const int columns = type_.columns();
    std::vector<double> jacobians(work_.rows == nullptr ? 0 : residuals_.size() * columns);
    if (has_derivatives) rows_.jacobians = jacobians;
    evaluate_(rows_);
    if (!has_derivatives && !jacobians.empty()) take_differences(jacobians);
    const ArraySource source{residuals_.data(), jacobians.data(), type_.residuals, columns};
    tiepoint::detail::launch_cpu(
        work_.count, WeighFactors<ArraySource>{work_, type_.residuals, columns, source});
  }

 private:
  void take_differences(std::span<double> jacobians) const {
    const std::size_t columns = type_.columns();
    std::size_t column = 0;
    for (std::size_t slot = 0; slot < states_.size(); ++slot) {
      const VariableType& variable = *type_.variables[slot];
      for (int k = 0; k < variable.dimension; ++k, ++column) {
        std::vector<double> lengths(work_.count, difference_step(1));
        for (std::size_t i = 0; i < lengths.size() && !variable.has_update_rule; ++i) {
          lengths[i] = difference_step(states_[slot][i * variable.dimension + k]);
        }
        const std::vector<double> ahead = residuals_after(slot, k, lengths, 1);
        const std::vector<double> behind = residuals_after(slot, k, lengths, -1);
        for (std::size_t i = 0; i < ahead.size(); ++i) {
          jacobians[i * columns + column] =
              (ahead[i] - behind[i]) / (2 * lengths[i / type_.residuals]);
        }
      }
    }
  }

  [[nodiscard]] std::vector<double> residuals_after(std::size_t slot, int coordinate,
                                                    std::span<const double> lengths,
                                                    double sign) const {
    const VariableType& variable = *type_.variables[slot];
    std::vector<double> steps(work_.count * variable.dimension);
    for (std::size_t i = 0; i < work_.count; ++i) {
      steps[i * variable.dimension + coordinate] = sign * lengths[i];
    }
    std::vector<double> moved(states_[slot].size());
    variable.kernels.cpu(
        {work_.count, states_[slot].data(), steps.data(), variable.dimension, moved.data()}, {});
    std::vector<double> residuals(residuals_.size());
    FactorRows rows = rows_;
    rows.states[slot] = moved;
    rows.residuals = residuals;
    evaluate_(rows);
    return residuals;
  }

  const FactorType& type_;
  const std::function<void(const FactorRows&)>& evaluate_;
  const detail::FactorWork& work_;
  std::vector<double> residuals_;
  std::vector<std::vector<double>> states_;
  FactorRows rows_;
};

}  // namespace

FactorType batched_factor_type(std::vector<const VariableType*> variables, int residuals,
                               int data_size, bool has_derivatives,
                               std::function<void(const FactorRows&)> evaluate) {
  constexpr int kMostResiduals = 1024;
  if (variables.empty()) fail("a factor needs one variable or more");
  if (residuals < 1 || residuals > kMostResiduals) {
    fail("a factor has {} residuals: expected 1 to {}", residuals, kMostResiduals);
  }
  if (data_size < 0) fail("a factor has {} numbers of data: expected 0 or more", data_size);
  FactorType type{
      nullptr, std::move(variables), residuals, data_size * sizeof(double), sizeof(Loss), false,
      {}};
  type.kernels.cpu = [shape = type, has_derivatives, evaluate = std::move(evaluate)](
                         const detail::FactorWork& work, const Stream& /*stream*/) {
    Evaluation(shape, evaluate, work).run(has_derivatives);
  };
  return type;
}

}  // namespace tiepoint::graph
