// The kernels of the types whose sizes are known only at run time.
#pragma once

#include "graph/layout.h"
#include "tiepoint/graph/loss.h"

namespace tiepoint::graph {

struct AddSteps {
  detail::VariableWork work;
  std::size_t dimension;

  TIEPOINT_HD void operator()(std::size_t variable) const {
    for (std::size_t k = 0; k < dimension; ++k) {
      const double step = work.steps[variable * work.step_stride + k];
      const double state = work.states[variable * dimension + k];
      work.moved[variable * dimension + k] = step == 0 ? state : state + step;
    }
  }
};

/// Applies each factor's information and loss to the [r J] of a source, and writes its cost or
/// rows.
template <class Source>
struct WeighFactors {
  static constexpr std::size_t kGrain = 256;
  detail::FactorWork work;
  int residuals;
  int columns;
  Source source;

  TIEPOINT_HD void operator()(std::size_t item) const {
    double chi2 = 0;
    for (int row = 0; row < residuals; ++row) chi2 += square(whitened(item, row, 0));
    const Loss loss =
        work.losses.first == nullptr ? Loss{} : *work.losses.of<Loss>(work.first + item);
    if (work.costs != nullptr) {
      work.costs[item] = loss.value(chi2) / 2;
    } else if (work.precision == Precision::kFloat32) {
      store<float>(item, sqrt(loss.slope(chi2)));
    } else if (work.precision == Precision::kFloat64) {
      store<double>(item, sqrt(loss.slope(chi2)));
    } else {
      store<Bfloat16>(item, sqrt(loss.slope(chi2)));
    }
  }

 private:
  [[nodiscard]] TIEPOINT_INLINE double whitened(std::size_t item, int row, int col) const {
    if (work.roots.first == nullptr) return source(work, item, row, col);
    const double* root = work.roots.of<double>(work.first + item) + row * residuals;
    double sum = 0;
    for (int k = 0; k < residuals; ++k) sum += root[k] * source(work, item, k, col);
    return sum;
  }

  template <class Entry>
  TIEPOINT_INLINE void store(std::size_t item, double weight) const {
    const int width = 4 * detail::quads_in_row(columns);
    Entry* next = static_cast<Entry*>(work.rows) + item * residuals * width;
    for (int row = 0; row < residuals; ++row) {
      for (int col = 0; col < width; ++col) {
        *next++ =
            Entry(col > columns ? 0 : whitened(item, row, col) * (col == 0 ? -weight : weight));
      }
    }
  }
};

}  // namespace tiepoint::graph
