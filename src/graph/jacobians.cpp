#include "graph/jacobians.h"

namespace tiepoint::graph {

Jacobians::Jacobians(const IndexedProblem& indexed) : indexed_(indexed) {
  const std::size_t quad_bytes =
      visit_precision(indexed.plan().precision(), [](auto entry) { return 4 * sizeof(entry); });
  for (std::size_t batch = 0; batch < indexed.batch_count(); ++batch) {
    const int quads = detail::quads_in_row(indexed.problem().batches[batch].type->columns());
    stores_.emplace_back(most_rows(batch) * quads * quad_bytes, indexed.stream());
  }
}

void Jacobians::load(std::size_t section) {
  if (section == section_) return;
  for (std::size_t batch = 0; batch < stores_.size(); ++batch) {
    indexed_.write_rows(batch, section, stores_[batch].data());
  }
  section_ = section;
}

std::size_t Jacobians::most_rows(std::size_t batch) const {
  const std::vector<Index>& starts = indexed_.indices()[batch].section_factors;
  std::size_t most = 0;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    most = max<std::size_t>(most, starts[i] - starts[i - 1]);
  }
  return most * indexed_.problem().batches[batch].type->residuals;
}

}  // namespace tiepoint::graph
