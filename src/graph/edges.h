// The pattern of the couplings between landmarks and kept variables, from both sides.
#pragma once

#include <vector>

#include "graph/edge_kernels.h"
#include "graph/indexed_problem.h"

namespace tiepoint::graph {

struct Edges {
  explicit Edges(const IndexedProblem& indexed);

  Index coupling_count = 0;
  Buffer<Index> landmark_couplings;  ///< Where each landmark's start, and then their number.
  Buffer<Link> links;
  std::vector<std::size_t> first_links;  ///< Of each batch.
  Buffer<Edge> by_variable;

  std::vector<Part> host_parts;
  Buffer<Part> parts;
  Buffer<Band> bands;
  Buffer<Index> band_of_row;

 private:
  Buffer<Key> list_link_keys(const IndexedProblem& indexed, int shift);
  void divide(const Ordering& ordering, std::span<const Index> variable_edges,
              const Stream& stream);
};

}  // namespace tiepoint::graph
