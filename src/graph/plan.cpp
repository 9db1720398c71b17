#include "graph/plan.h"

#include <algorithm>

#include "core/fail.h"

namespace tiepoint::graph {
namespace {

/// How many factors a set's variables have, or nothing if they cannot be landmarks.
std::optional<std::size_t> factors_as_landmarks(const Shape& shape, std::size_t set) {
  if (shape.sets[set].dimension > 3) return std::nullopt;
  std::size_t factors = 0;
  for (const Shape::Batch& batch : shape.batches) {
    const auto uses = static_cast<std::size_t>(std::ranges::count(batch.sets, set));
    if (uses > 1) return std::nullopt;
    factors += uses * batch.size;
  }
  return factors > 0 ? std::optional(factors) : std::nullopt;
}

std::optional<std::size_t> find_landmarks(const Shape& shape, bool must_pay) {
  // One thread takes all of a landmark's factors, and each pair of them fills the reduced matrix.
  constexpr std::size_t kLeastLandmarks = 32;
  constexpr std::size_t kMostMeanFactors = 256;
  std::size_t all = 0;
  std::size_t most = 0;
  std::optional<std::size_t> best;
  for (std::size_t set = 0; set < shape.sets.size(); ++set) {
    const auto [size, dimension] = shape.sets[set];
    all += size * dimension;
    const auto factors = factors_as_landmarks(shape, set);
    if (!factors || size * dimension <= most) continue;
    if (must_pay && (size < kLeastLandmarks || *factors > kMostMeanFactors * size)) continue;
    most = size * dimension;
    best = set;
  }
  return must_pay && 2 * most < all ? std::nullopt : best;
}

}  // namespace

Shape shape_of(const Problem& problem) {
  Shape shape;
  for (const VariableSet& set : problem.sets) {
    shape.sets.push_back({set.size(), set.type->dimension});
  }
  for (const FactorBatch& batch : problem.batches) {
    shape.batches.push_back({batch.size(), {}});
    for (const Slot& slot : batch.slots) shape.batches.back().sets.push_back(slot.set);
  }
  return shape;
}

bool is_dense_quick(double rows, double couplings) {
  // A factorisation, against some fifty passes over the Jacobians.
  return couplings < 0x1p31 &&
         (rows <= 1024 || (rows <= kMostQuickDenseRows && rows * rows * rows <= 1e4 * couplings));
}

KeptSize count_kept(const Shape& shape, std::optional<std::size_t> landmarks) {
  KeptSize kept;
  for (std::size_t set = 0; set < shape.sets.size(); ++set) {
    if (set == landmarks) continue;
    kept.coordinates += static_cast<double>(shape.sets[set].size) * shape.sets[set].dimension;
  }
  for (const Shape::Batch& batch : shape.batches) {
    if (std::ranges::find(batch.sets, landmarks) == batch.sets.end()) continue;
    kept.landmark_factors += batch.size;
    for (const std::size_t set : batch.sets) {
      if (set != landmarks)
        kept.couplings += static_cast<double>(batch.size) * shape.sets[set].dimension;
    }
  }
  return kept;
}

Precision Plan::precision() const {
  if (storage == Storage::kFloat64) return Precision::kFloat64;
  return storage == Storage::kBfloat16 ? Precision::kBfloat16 : Precision::kFloat32;
}

Plan make_plan(const Shape& shape, const SolveOptions& options) {
  Plan plan{std::nullopt, false, options.solver, options.jacobians};
  if (plan.storage == Storage::kBfloat16 || plan.storage == Storage::kRecomputed) {
    if (plan.solver == Solver::kDense || plan.solver == Solver::kSparse) {
      fail(
          "a direct solve needs its Jacobians stored as float32 or float64: choose one of those, "
          "or conjugate gradients");
    }
    plan.solver = Solver::kConjugateGradients;
  }
  const bool is_told_to = options.elimination == Elimination::kLandmarks;
  if (is_told_to && plan.solver == Solver::kSparse) {
    fail("a sparse solve orders all variables by itself: leave the elimination automatic");
  }
  if (plan.solver == Solver::kConjugateGradients ||
      (plan.solver != Solver::kSparse && options.elimination != Elimination::kNone)) {
    plan.landmarks = find_landmarks(shape, !is_told_to);
  }
  if (plan.landmarks && !is_told_to && plan.solver == Solver::kAutomatic) {
    // Conjugate gradients crawl along a chain of poses, where a sparse factor hardly fills in.
    constexpr std::size_t kMostSparseFactors = 400'000;
    const KeptSize kept = count_kept(shape, plan.landmarks);
    if (!is_dense_quick(kept.coordinates, kept.couplings) &&
        kept.landmark_factors <= kMostSparseFactors) {
      plan.landmarks.reset();
    }
  }
  if (is_told_to && !plan.landmarks && !shape.batches.empty()) {
    fail(
        "the graph has no landmarks to eliminate: they are a type of variable of up to three "
        "coordinates, of which no factor joins two");
  }
  plan.eliminates = plan.landmarks && options.elimination != Elimination::kNone;
  if (plan.storage == Storage::kAutomatic) {
    plan.storage = plan.landmarks ? Storage::kFloat32 : Storage::kFloat64;
  }
  return plan;
}

bool suits_gpu(const Shape& shape, const Plan& plan) {
  std::size_t factors = 0;
  std::size_t variables = 0;
  for (const Shape::Batch& batch : shape.batches) factors += batch.size;
  for (const Shape::Set& set : shape.sets) variables += set.size;
  // The sparse factorisation is most of the work, unless there are many factors for each variable.
  const bool may_be_sparse =
      !plan.landmarks && (plan.solver == Solver::kAutomatic || plan.solver == Solver::kSparse);
  return factors >= kLeastFactorsForGpu && (!may_be_sparse || factors >= 100 * variables);
}

}  // namespace tiepoint::graph
