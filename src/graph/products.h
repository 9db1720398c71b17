// Products with the Jacobians of one section, which must be loaded.
#pragma once

#include <vector>

#include "compute/algorithms.h"
#include "compute/for_each.h"
#include "graph/normal_equations.h"
#include "graph/product_kernels.h"

namespace tiepoint::graph {

/// Holds a vector y with a number for each stored row. Steps x have the layout of Ordering.
template <class Entry>
class Products {
 public:
  using T = NumberOf<Entry>;
  enum class Columns : std::uint8_t { kAll, kKept, kLandmarks };

  explicit Products(NormalEquations& system) : system_(system), indexed_(system.indexed()) {
    for (std::size_t batch = 0; batch < indexed_.batch_count(); ++batch) {
      y_.emplace_back(system.jacobians().most_rows(batch), system.stream());
    }
  }

  [[nodiscard]] Buffer<T>& y(std::size_t batch) { return y_[batch]; }

  /// y = J x, or y = Jₖ x, or y += Jₗ x.
  void multiply(std::size_t section, Columns columns, const T* x) {
    for (std::size_t batch = 0; batch < y_.size(); ++batch) {
      const BatchIndex& index = indexed_.indices()[batch];
      const int landmark = index.landmark_slot;
      const bool adds = columns == Columns::kLandmarks;
      if (adds && landmark < 0) continue;
      const SlotRange range = adds ? SlotRange{landmark, landmark + 1, -1}
                                   : SlotRange{0, static_cast<int>(indexed_.slots(batch).size()),
                                               columns == Columns::kKept ? landmark : -1};
      for_each(index.section_factors[section + 1] - index.section_factors[section],
               MultiplyRows<Entry>{system_.jacobians().template rows<Entry>(batch),
                                   indexed_.device_slots(batch), range, adds, x, y_[batch].data()},
               system_.stream());
    }
  }

  /// Leaves Jₖᵀ y for Hessian::sum_first_column(), which follows the last section.
  void transpose_kept(std::size_t section) {
    for (std::size_t batch = 0; batch < y_.size(); ++batch) {
      const auto [runs, count] = system_.hessian().runs(batch, section);
      for_each(count * runs.quads(),
               SumRunProducts<Entry>{system_.jacobians().template rows<Entry>(batch), runs,
                                     y_[batch].data()},
               system_.stream());
    }
  }

  /// Writes Jₗᵀ y for the section's landmarks, among the sums of all.
  void transpose_landmarks(std::size_t section, Vec3<T>* sums) {
    const auto [first, count] = indexed_.landmarks_of(section);
    fill_bytes(std::span(sums + first, count), 0, system_.stream());
    for (const std::size_t batch : system_.landmark_batches()) {
      for_each(count,
               SumLandmarkProducts<Entry>{system_.template landmark_rows<Entry>(batch, section),
                                          y_[batch].data(), sums},
               system_.stream());
    }
  }

 private:
  NormalEquations& system_;
  const IndexedProblem& indexed_;
  std::vector<Buffer<T>> y_;
};

}  // namespace tiepoint::graph
