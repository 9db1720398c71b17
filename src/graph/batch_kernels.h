// The kernels that index a batch of factors.
#pragma once

#include "compute/atomics.h"
#include "graph/grouping.h"

namespace tiepoint::graph {

inline constexpr Index kNoIndex = ~Index{0};

/// The first factor of each kind, or kNoIndex.
struct SlotFindings {
  Index out_of_range;
  Index out_of_order;
};

struct InspectSlot {
  const Index* indices;
  Index set_size;
  bool checks_order;
  SlotFindings* findings;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const auto i = static_cast<Index>(item);
    if (indices[i] >= set_size) atomic_min(findings->out_of_range, i);
    if (checks_order && i > 0 && indices[i] < indices[i - 1]) atomic_min(findings->out_of_order, i);
  }
};

/// Gives each key another digit.
struct AppendDigit {
  const Index* digits;
  Key base;
  Key* keys;
  TIEPOINT_HD void operator()(std::size_t i) const { keys[i] = keys[i] * base + digits[i]; }
};

struct GatherWords {
  const std::uint32_t* from;
  const Index* origins;
  std::size_t words;
  std::uint32_t* to;

  TIEPOINT_HD void operator()(std::size_t i) const {
    for (std::size_t k = 0; k < words; ++k) to[i * words + k] = from[origins[i] * words + k];
  }
};

struct ListRunVariables {
  const Index* run_starts;
  const Index* origins;
  const Index* indices;
  std::size_t stride;
  Index* variables;

  TIEPOINT_HD void operator()(std::size_t run) const {
    variables[run * stride] = indices[origins[run_starts[run]]];
  }
};

struct InvertPermutation {
  const Index* permutation;
  Index* inverse;
  TIEPOINT_HD void operator()(std::size_t i) const {
    inverse[permutation[i]] = static_cast<Index>(i);
  }
};

}  // namespace tiepoint::graph
