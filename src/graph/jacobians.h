// The stored rows [−r J] of all factors, or of one section at a time.
#pragma once

#include <vector>

#include "graph/indexed_problem.h"

namespace tiepoint::graph {

/// Calls `visit(an entry of that precision)`.
template <class Visitor>
decltype(auto) visit_precision(Precision precision, Visitor visit) {
  if (precision == Precision::kFloat64) return visit(double{});
  if (precision == Precision::kFloat32) return visit(float{});
  return visit(Bfloat16{});
}

class Jacobians {
 public:
  explicit Jacobians(const IndexedProblem& indexed);

  /// The state has moved.
  void discard() { section_ = kNone; }

  /// Makes a section's rows the stored ones, computing them unless they are.
  void load(std::size_t section);

  /// Of the loaded section.
  template <class Entry>
  [[nodiscard]] Rows<Entry> rows(std::size_t batch) const {
    const FactorType& type = *indexed_.problem().batches[batch].type;
    return {reinterpret_cast<const Quad<Entry>*>(stores_[batch].data()),
            indexed_.indices()[batch].section_factors[section_], type.residuals,
            detail::quads_in_row(type.columns())};
  }

  /// In a batch's longest section.
  [[nodiscard]] std::size_t most_rows(std::size_t batch) const;

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};
  const IndexedProblem& indexed_;
  std::vector<Buffer<std::byte>> stores_;
  std::size_t section_ = kNone;
};

}  // namespace tiepoint::graph
