// The kernels that index the edges between landmarks and kept variables.
#pragma once

#include "graph/grouping.h"

namespace tiepoint::graph {

/// Where a factor adds the couplings of one of its kept variables.
struct Link {
  Index coupling : 31;
  Index is_first : 1;  ///< No factor before it adds to them.
  Index variable;      ///< Among all kept variables.
};

/// A landmark and a kept variable that share one or more factors.
struct Edge {
  Index landmark;
  Index landmark_coupling;  ///< The landmark's first.
  Index coupling;           ///< The edge's first.
};

/// Up to kMostRows consecutive rows of one kept variable.
struct Band {
  static constexpr int kMostRows = 8;
  Index variable;
  Index first_row;
  Index rows;
  Index first_part;
  Index end_part;
};

/// Some of a band's edges: one thread group's work. A band's parts are added in their order.
struct Part {
  Index first_row;
  Index rows;
  Index skipped_rows;  ///< Of the variable, before this band.
  Index first_edge;
  Index end_edge;
};

/// The key (landmark, variable) of one slot of each factor, at the factor's place by landmark.
struct ListLinkKeys {
  const Index* landmark_factors;
  const Index* landmarks;
  const Index* variables;
  Index first_landmark;
  Index first_variable;
  std::size_t kept_slots;
  int shift;
  Key* keys;

  TIEPOINT_HD void operator()(std::size_t place) const {
    const Index factor = landmark_factors[place];
    keys[place * kept_slots] =
        Key{landmarks[factor] - first_landmark} << shift | (first_variable + variables[factor]);
  }
};

/// The links, sorted by key. An edge is a run of equal keys.
struct SortedLinks {
  const Key* keys;
  const Index* edge_starts;
  int shift;

  [[nodiscard]] TIEPOINT_INLINE Index landmark(std::size_t edge) const {
    return static_cast<Index>(keys[edge_starts[edge]] >> shift);
  }
  [[nodiscard]] TIEPOINT_INLINE Index variable(std::size_t edge) const {
    return static_cast<Index>(keys[edge_starts[edge]] & ((Key{1} << shift) - 1));
  }
};

struct DescribeEdges {
  SortedLinks sorted;
  const Placement* placements;
  Index* coupling_counts;
  Key* landmarks;
  Key* variables;

  TIEPOINT_HD void operator()(std::size_t edge) const {
    coupling_counts[edge] = placements[sorted.variable(edge)].rows;
    landmarks[edge] = sorted.landmark(edge);
    variables[edge] = sorted.variable(edge);
  }
};

/// Each edge's variable, doubled, and one more if it is its landmark's last.
struct MarkLastEdges {
  std::span<const Key> landmarks;
  const Key* variables;
  Index* marked;

  TIEPOINT_HD void operator()(std::size_t edge) const {
    const bool is_last = edge + 1 == landmarks.size() || landmarks[edge + 1] != landmarks[edge];
    marked[edge] = static_cast<Index>(2 * variables[edge] + (is_last ? 1 : 0));
  }
};

struct LookUp {
  const Index* table;
  Index* values;
  TIEPOINT_HD void operator()(std::size_t i) const { values[i] = table[values[i]]; }
};

struct WriteLinks {
  SortedLinks sorted;
  const Index* origins;
  const Index* edge_couplings;
  Link* links;

  TIEPOINT_HD void operator()(std::size_t edge) const {
    Link link{edge_couplings[edge], 1, sorted.variable(edge)};
    for (Index i = sorted.edge_starts[edge]; i < sorted.edge_starts[edge + 1]; ++i) {
      links[origins[i]] = link;
      link.is_first = 0;
    }
  }
};

struct WriteEdges {
  const Index* by_variable;
  const Key* landmarks;
  const Index* landmark_couplings;
  const Index* edge_couplings;
  Edge* edges;

  TIEPOINT_HD void operator()(std::size_t i) const {
    const Index edge = by_variable[i];
    const auto landmark = static_cast<Index>(landmarks[edge]);
    edges[i] = {landmark, landmark_couplings[landmark], edge_couplings[edge]};
  }
};

}  // namespace tiepoint::graph
