// The kernels that index a batch of factors.
#pragma once

#include "compute/atomics.h"
#include "graph/grouping.h"

namespace tiepoint::graph {

/// Each factor's section, by its landmark or, without any, by its place.
struct StartKeys {
  const Index* landmarks;
  Index section_length;
  Key* keys;

  TIEPOINT_HD void operator()(std::size_t i) const {
    keys[i] = (landmarks == nullptr ? static_cast<Index>(i) : landmarks[i]) / section_length;
  }
};

struct AppendDigit {
  const Index* digits;
  int bits;
  Key* keys;
  TIEPOINT_HD void operator()(std::size_t i) const { keys[i] = keys[i] << bits | digits[i]; }
};

template <class Word>
struct GatherWords {
  const Word* from;
  const Index* origins;
  std::size_t words;
  Word* to;

  TIEPOINT_HD void operator()(std::size_t i) const {
    for (std::size_t k = 0; k < words; ++k) to[i * words + k] = from[origins[i] * words + k];
  }
};

/// For the factors as they were given: their landmarks, and where they now lie.
struct ListByLandmark {
  const Index* landmarks;
  const Index* origins;
  Key* keys;
  Index* factors;
  Index* first_unsorted;

  TIEPOINT_HD void operator()(std::size_t item) const {
    const auto i = static_cast<Index>(item);
    keys[i] = landmarks[i];
    factors[origins[i]] = i;
    if (i > 0 && landmarks[i] < landmarks[i - 1]) atomic_min(*first_unsorted, i);
  }
};

}  // namespace tiepoint::graph
