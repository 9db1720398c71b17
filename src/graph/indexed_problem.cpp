#include "graph/indexed_problem.h"

#include "compute/algorithms.h"
#include "tiepoint/detail/integer.h"

namespace tiepoint::graph {
namespace {

std::size_t count_sections(const Problem& problem, const Plan& plan) {
  // Enough work to fill a GPU, and little enough to stay in a large one's cache.
  constexpr std::size_t kSectionBytes = std::size_t{32} << 20U;
  constexpr std::size_t kLeastSections = 4;
  std::size_t quads = 0;
  for (const FactorBatch& batch : problem.batches) {
    quads += batch.size() * batch.type->residuals * detail::quads_in_row(batch.type->columns());
  }
  const std::size_t bytes = quads * sizeof(Quad<float>);
  if (plan.storage == Storage::kRecomputed) {
    return max(divide_up(bytes, kSectionBytes), kLeastSections);
  }
  if (bytes <= plan.most_stored_bytes) return 1;
  const KeptSize kept = count_kept(shape_of(problem), plan.landmarks);
  if (is_dense_quick(kept.coordinates, kept.couplings)) return 1;
  return divide_up(bytes, plan.most_stored_bytes / kLeastSections);
}

std::vector<BatchIndex> index_batches(Problem& problem, const Plan& plan, std::size_t sections,
                                      bool keeps_origins) {
  std::vector<BatchIndex> indices;
  indices.reserve(problem.batches.size());
  for (FactorBatch& batch : problem.batches) {
    indices.emplace_back(batch, problem, plan.landmarks, sections, keeps_origins);
  }
  return indices;
}

template <class Work>
void launch(const Kernels<Work>& kernels, const Work& work, const Stream& stream) {
  if (work.count > 0) (stream.is_cuda() ? kernels.gpu : kernels.cpu)(work, stream);
}

detail::FactorValues values_of(const Buffer<std::byte>& bytes, std::size_t value_bytes) {
  return {bytes.data(), bytes.size() > value_bytes ? value_bytes : 0};
}

}  // namespace

IndexedProblem::IndexedProblem(Problem& problem, const Plan& plan, bool keeps_origins)
    : problem_(problem),
      plan_(plan),
      sections_(count_sections(problem, plan)),
      indices_(index_batches(problem, plan, sections_, keeps_origins)),
      ordering_(problem, indices_, plan.landmarks) {
  for (const FactorBatch& batch : problem.batches) {
    std::vector<SlotArrays>& slots = slots_.emplace_back();
    int column = 1;
    for (const Slot& slot : batch.slots) {
      const VariableSet& set = problem.sets[slot.set];
      const int dimension = set.type->dimension;
      slots.push_back({slot.variables.data(),
                       {set.states[0].data(), set.states[1].data()},
                       ordering_.first_coordinates[slot.set],
                       slot.set == plan.landmarks ? 3 : dimension,
                       dimension,
                       column});
      column += dimension;
    }
    device_slots_.push_back(to_device(slots, stream()));
  }
}

std::pair<Index, Index> IndexedProblem::landmarks_of(std::size_t section) const {
  const std::size_t count = ordering_.landmark_count;
  const std::size_t length = section_length(count, sections_);
  const std::size_t first = min(section * length, count);
  return {first, min(length, count - first)};
}

void IndexedProblem::queue_cost(bool of_trial, double* cost) const {
  // A section at a time, to bound the memory.
  Buffer<double> section_costs(sections_ > 1 ? sections_ : 0, stream());
  for (std::size_t section = 0; section < sections_; ++section) {
    std::size_t count = 0;
    for (const BatchIndex& index : indices_) {
      count += index.section_factors[section + 1] - index.section_factors[section];
    }
    Buffer<double> costs(count, stream());
    double* next = costs.data();
    for (std::size_t batch = 0; batch < batch_count(); ++batch) {
      detail::FactorWork some = work(batch, section, problem_.current ^ static_cast<int>(of_trial));
      some.costs = std::exchange(next, next + some.count);
      launch(problem_.batches[batch].type->kernels, some, stream());
    }
    sum(costs, sections_ > 1 ? section_costs.data() + section : cost, stream());
  }
  if (sections_ > 1) sum(section_costs, cost, stream());
}

void IndexedProblem::write_rows(std::size_t batch, std::size_t section, void* rows) const {
  detail::FactorWork some = work(batch, section, problem_.current);
  some.rows = rows;
  launch(problem_.batches[batch].type->kernels, some, stream());
}

void IndexedProblem::try_step(const double* step) const {
  for (std::size_t i = 0; i < problem_.sets.size(); ++i) {
    VariableSet& set = problem_.sets[i];
    launch(
        set.type->kernels,
        {set.size(), set.states[problem_.current].data(), step + ordering_.first_coordinates[i],
         i == plan_.landmarks ? 3 : set.type->dimension, set.states[1 - problem_.current].data()},
        stream());
  }
}

detail::FactorWork IndexedProblem::work(std::size_t batch, std::size_t section, int version) const {
  const FactorBatch& factors = problem_.batches[batch];
  const FactorType& type = *factors.type;
  const std::vector<Index>& starts = indices_[batch].section_factors;
  return {.slots = device_slots(batch),
          .version = version,
          .first = starts[section],
          .count = starts[section + 1] - starts[section],
          .data = values_of(factors.data, type.data_bytes),
          .roots = values_of(factors.roots, sizeof(double) * square(type.residuals)),
          .losses = values_of(factors.losses, type.loss_bytes),
          .costs = nullptr,
          .rows = nullptr,
          .precision = plan_.precision()};
}

}  // namespace tiepoint::graph
