// The pattern of the couplings between landmarks and kept variables, from both sides.
#pragma once

#include <vector>

#include "graph/edge_kernels.h"
#include "graph/indexed_problem.h"

namespace tiepoint::graph {

/// To a later kept variable.
struct Tie {
  Index variable;
  Index landmarks;  ///< That the two share.
};

/// For each kept variable, by rising variable. Those without rows have no part in any.
using Ties = std::vector<std::vector<Tie>>;

/// Of one section, whose landmarks are counted from its first.
struct Edges {
  /// Adds the section's share to `ties`, unless that is null.
  Edges(const IndexedProblem& indexed, std::size_t section, Ties* ties);

  /// Those of `links` and `by_variable`, which are most of its memory.
  [[nodiscard]] std::size_t list_bytes() const {
    return links.size() * sizeof(Link) + by_variable.size() * sizeof(Edge);
  }
  void drop_lists() {
    links = {};
    by_variable = {};
  }

  Index coupling_count = 0;
  Buffer<Index> landmark_couplings;  ///< Where each landmark's start, and then their number.
  Buffer<Link> links;
  std::vector<std::size_t> first_links;  ///< Of each batch.
  Buffer<Edge> by_variable;
  std::vector<Index> variable_edges;  ///< Where each variable's start, and then their number.

  std::vector<Part> host_parts;
  Buffer<Part> parts;
  Buffer<Band> bands;
  Buffer<Index> band_of_row;

 private:
  Buffer<Key> list_link_keys(const IndexedProblem& indexed, std::size_t section, int shift);
  void divide(const Ordering& ordering, const Stream& stream);
  void add_ties(const Ordering& ordering, const Index* order, const Index* marked,
                Ties& ties) const;
};

}  // namespace tiepoint::graph
