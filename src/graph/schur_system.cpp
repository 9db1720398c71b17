#include "graph/schur_system.h"

#include "compute/algorithms.h"

namespace tiepoint::graph {

SchurSystem::SchurSystem(const Graph& graph)
    : graph_(graph),
      ordering_(graph),
      hessian_(graph, ordering_),
      edges_(graph, ordering_),
      landmark_free_(to_device(
          graph.landmarks() == nullptr ? std::span<const FreeMask>() : graph.landmarks()->free(),
          stream())),
      blocks_(landmark_free_.size(), stream()),
      couplings_(edges_.coupling_count, stream()),
      whitened_descents_(landmark_count(), stream()),
      part_sums_(edges_.parts.size(), stream()),
      descent_(ordering_.rows(), stream()),
      landmark_steps_(landmark_count(), stream()),
      gains_(landmark_count() + ordering_.rows(), stream()) {}

void SchurSystem::linearize() {
  for (std::size_t i = 0; i < graph_.batches().size(); ++i) {
    graph_.batches()[i]->linearize(hessian_.moments(i));
  }
  hessian_.assemble();
}

void SchurSystem::eliminate(double damping) {
  damping_ = damping;
  fill_bytes(blocks_, 0, stream());
  const auto batches = graph_.batches();
  const auto run = [&](std::size_t batch, EliminationStages stages) {
    batches[batch]->eliminate(stages, {landmark_free_.data(), blocks_.data(), damping,
                                       edges_.links.data() + edges_.first_links[batch],
                                       ordering_.device_placements(), couplings_.data()});
  };
  // Links expect the batches to couple in their order.
  std::size_t first = 0;
  while (first < batches.size() && batches[first]->index().landmark_set == nullptr) ++first;
  for (std::size_t i = batches.size(); i-- > first;) run(i, {true, i == first});
  for (std::size_t i = first + 1; i < batches.size(); ++i) run(i, {false, true});
  for_each(landmark_count(), WhitenDescents{blocks_.data(), damping, whitened_descents_.data()},
           stream());
}

const double* SchurSystem::reduce_descent() {
  for_each(descent_.size(), ReduceDescent{view(), descent_.data()}, stream());
  return descent_.data();
}

Step SchurSystem::back_substitute(const double* row_steps, double* gain) {
  for_each(landmark_count(),
           BackSubstitute{view(), blocks_.data(), row_steps, landmark_steps_.data(), gains_.data()},
           stream());
  for_each(ordering_.rows(), PredictRowGains{view(), row_steps, gains_.data() + landmark_count()},
           stream());
  sum(gains_, gain, stream());
  return {row_steps, landmark_steps_.data()};
}

SchurView SchurSystem::view() {
  return {.rows = ordering_.rows(),
          .damping = damping_,
          .hessian = hessian_.view(),
          .couplings = couplings_.data(),
          .landmark_couplings = edges_.landmark_couplings.data(),
          .edges = edges_.by_variable.data(),
          .parts = edges_.parts.data(),
          .bands = edges_.bands.data(),
          .band_of_row = edges_.band_of_row.data(),
          .whitened_descents = whitened_descents_.data(),
          .part_sums = part_sums_.data()};
}

}  // namespace tiepoint::graph
