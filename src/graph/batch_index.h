// The two orders in which a batch's factors are visited.
#pragma once

#include <optional>
#include <vector>

#include "graph/problem.h"

namespace tiepoint::graph {

/// Factors lie by section, and within one in runs that share all their kept variables. A section
/// holds all the factors of a range of landmarks.
struct BatchIndex {
  /// Rearranges the batch. Synchronises the stream.
  BatchIndex(FactorBatch& batch, const Problem& problem, std::optional<std::size_t> landmarks,
             std::size_t sections, bool keeps_origins);

  [[nodiscard]] std::size_t run_count() const { return section_runs.back(); }

  std::vector<int> kept_slots;
  int landmark_slot = -1;

  // Where each section starts, and then the end.
  std::vector<Index> section_factors;
  std::vector<Index> section_runs;

  Buffer<Index> run_starts;
  std::vector<Index> run_variables;  ///< Run by run, for one kept slot after another.
  Buffer<Index> origins;             ///< If kept: where each factor stood as it was given.

  // Only with a landmark.
  Buffer<Index> landmark_starts;
  Buffer<Index> landmark_factors;

 private:
  void find_runs_by_section(const FactorBatch& batch, const Problem& problem, std::size_t sections);
  void list_by_landmark(const Buffer<Index>& given_landmarks, Index landmark_count);
};

/// How many landmarks, or factors without one, make a section.
inline Index section_length(std::size_t count, std::size_t sections) {
  return static_cast<Index>((count + sections - 1) / sections);
}

}  // namespace tiepoint::graph
