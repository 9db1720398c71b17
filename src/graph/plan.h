// The choices of a solve that follow from a problem's shape.
#pragma once

#include <optional>

#include "graph/problem.h"
#include "tiepoint/graph/solve.h"

namespace tiepoint::graph {

/// How many variables of each set there are, and which sets each batch of factors joins.
struct Shape {
  struct Set {
    std::size_t size;
    int dimension;
  };
  struct Batch {
    std::size_t size;
    std::vector<std::size_t> sets;
  };
  std::vector<Set> sets;
  std::vector<Batch> batches;
};

Shape shape_of(const Problem& problem);

inline constexpr Index kMostDenseRows = 16384;  // A gigabyte.
inline constexpr Index kMostQuickDenseRows = 4096;

/// `couplings` counts, for each factor on a landmark, its other columns.
bool is_dense_quick(double rows, double couplings);

struct KeptSize {
  double coordinates = 0;
  double couplings = 0;
  std::size_t landmark_factors = 0;
};
KeptSize count_kept(const Shape& shape, std::optional<std::size_t> landmarks);

struct Plan {
  /// The set whose factors are listed by variable. The others are "kept".
  std::optional<std::size_t> landmarks;
  bool eliminates = false;  ///< The landmarks, before the rest is solved for.
  Solver solver = Solver::kAutomatic;
  Storage storage = Storage::kFloat64;

  [[nodiscard]] Precision precision() const;
};

/// The solver may stay automatic. Throws if the options contradict each other or the shape.
Plan make_plan(const Shape& shape, const SolveOptions& options);

/// Whether a GPU is likely to be faster, its start included.
bool suits_gpu(const Shape& shape, const Plan& plan);

}  // namespace tiepoint::graph
