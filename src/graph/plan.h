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

/// Of the variables that are no landmarks, fixed or not.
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
  /// Jacobians of more bytes are recomputed in sections of a quarter of that, unless a dense solve
  /// is quick. As many bytes again may hold the sections' indices; the rest of those is rebuilt.
  std::size_t most_stored_bytes = ~std::size_t{0};
  /// A set of Pose3Variable, each world_from_body. It lets an automatic solver work on two levels.
  std::optional<std::size_t> bodies{};

  [[nodiscard]] Precision precision() const;
};

/// The solver may stay automatic. Throws if the options contradict each other or the shape.
Plan make_plan(const Shape& shape, const SolveOptions& options);

/// With fewer, the CPU is done in about the time that CUDA takes to start.
inline constexpr std::size_t kLeastFactorsForGpu = 100'000;

/// Whether a GPU is likely to be faster, its start included.
bool suits_gpu(const Shape& shape, const Plan& plan);

}  // namespace tiepoint::graph
