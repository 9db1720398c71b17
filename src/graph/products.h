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

  explicit Products(NormalEquations& system) : system_(system), indexed_(system.indexed()) {
    for (std::size_t batch = 0; batch < indexed_.batch_count(); ++batch) {
      y_.emplace_back(system.jacobians().most_rows(batch), system.stream());
    }
  }

  [[nodiscard]] Buffer<T>& y(std::size_t batch) { return y_[batch]; }

  /// y = J x
  void multiply(std::size_t section, const T* x) {
    for (std::size_t batch = 0; batch < y_.size(); ++batch) {
      multiply_slots(batch, section, {0, arity(batch), -1}, false, x);
    }
  }

  /// The same, once the landmarks' part of x is replaced by the steps that undo the rest, and that
  /// may also follow their descent. `steps`, unless it is null, gets those in double precision.
  void multiply_reduced(std::size_t section, Damping damping, bool follows_descent, T* x,
                        Vec3d* steps) {
    const auto batches = system_.landmark_batches();
    for (std::size_t batch = 0; batch < y_.size(); ++batch) {
      multiply_slots(batch, section, {0, arity(batch), landmark_slot(batch)}, false, x);
    }
    auto* sums = reinterpret_cast<Vec3<T>*>(x + indexed_.ordering().kept_coordinates);
    sum_by_landmark(section, batches.subspan(1), sums);
    for_each(indexed_.landmarks_of(section).second,
             SolveLandmarks<Entry>{system_.template landmark_rows<Entry>(batches[0], section),
                                   system_.landmark_blocks().data(), damping, follows_descent,
                                   y_[batches[0]].data(), sums, steps},
             system_.stream());
    for (const std::size_t batch : batches.subspan(1)) {
      multiply_slots(batch, section, {landmark_slot(batch), landmark_slot(batch) + 1, -1}, true, x);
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
    sum_by_landmark(section, system_.landmark_batches(), sums);
  }

 private:
  [[nodiscard]] int arity(std::size_t batch) const {
    return static_cast<int>(indexed_.slots(batch).size());
  }
  [[nodiscard]] int landmark_slot(std::size_t batch) const {
    return indexed_.indices()[batch].landmark_slot;
  }

  void multiply_slots(std::size_t batch, std::size_t section, SlotRange range, bool adds,
                      const T* x) {
    const std::vector<Index>& starts = indexed_.indices()[batch].section_factors;
    for_each(starts[section + 1] - starts[section],
             MultiplyRows<Entry>{system_.jacobians().template rows<Entry>(batch),
                                 indexed_.device_slots(batch), range, adds, x, y_[batch].data()},
             system_.stream());
  }

  void sum_by_landmark(std::size_t section, std::span<const std::size_t> batches, Vec3<T>* sums) {
    const auto [first, count] = indexed_.landmarks_of(section);
    fill_bytes(std::span(sums + first, count), 0, system_.stream());
    for (const std::size_t batch : batches) {
      for_each(count,
               SumLandmarkProducts<Entry>{system_.template landmark_rows<Entry>(batch, section),
                                          y_[batch].data(), sums},
               system_.stream());
    }
  }

  NormalEquations& system_;
  const IndexedProblem& indexed_;
  std::vector<Buffer<T>> y_;
};

}  // namespace tiepoint::graph
