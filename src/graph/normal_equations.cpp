#include "graph/normal_equations.h"

#include "compute/algorithms.h"
#include "compute/for_each.h"

namespace tiepoint::graph {

NormalEquations::NormalEquations(const IndexedProblem& indexed)
    : indexed_(indexed),
      jacobians_(indexed),
      hessian_(indexed, indexed.plan().solver == Solver::kConjugateGradients),
      blocks_(ordering().landmark_count, stream()) {
  for (std::size_t batch = 0; batch < indexed.batch_count(); ++batch) {
    if (indexed.indices()[batch].landmark_slot >= 0) landmark_batches_.push_back(batch);
  }
  if (const auto set = indexed.plan().landmarks) {
    landmark_free_ = to_device(indexed.problem().sets[*set].free, stream());
  }
}

void NormalEquations::linearize(bool sums_landmarks) {
  jacobians_.discard();
  if (sums_landmarks) fill_bytes(blocks_, 0, stream());
  for (std::size_t section = 0; section < indexed_.sections(); ++section) {
    jacobians_.load(section);
    hessian_.sum_moments(jacobians_, section);
    if (!sums_landmarks) continue;
    for (const std::size_t batch : landmark_batches_) {
      visit_precision(indexed_.plan().precision(), [&]<class Entry>(Entry /*type*/) {
        for_each(indexed_.landmarks_of(section).second,
                 SumLandmarkBlocks<Entry>{landmark_rows<Entry>(batch, section), blocks_.data()},
                 stream());
      });
    }
  }
  hessian_.assemble();
}

void NormalEquations::predict_gain(const double* step, Damping damping, double* gain) const {
  const std::size_t kept = ordering().kept_coordinates;
  Buffer<double> gains(kept + blocks_.size(), stream());
  for_each(gains.size(),
           PredictGains{kept, hessian_.scales(), hessian_.descent(), blocks_.data(), damping, step,
                        gains.data()},
           stream());
  sum(gains, gain, stream());
}

}  // namespace tiepoint::graph
