// Evaluating a graph's factors where they lie, on the host.
#include <numeric>

#include "core/fail.h"
#include "graph/pools.h"

namespace tiepoint::graph {
namespace {

/// Work on a pool's factors from `first` on, with no information and no loss.
class PoolWork {
 public:
  PoolWork(const AnyGraph::Content& content, const FactorPool& pool, Index first, std::size_t count)
      : pool_(pool), slots_(pool.sets.size()) {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      const VariablePool& set = *content.variables[pool.sets[slot]];
      slots_[slot].variables = pool.variables[slot].data();
      slots_[slot].states[0] = set.states.data();
      slots_[slot].dimension = set.type->dimension;
    }
    work.slots = slots_.data();
    work.first = first;
    work.count = count;
    work.data = {pool.data.data(), pool.type->data_bytes};
    work.precision = Precision::kFloat64;
  }

  void run() const { pool_.type->kernels.cpu(work, Stream()); }

  detail::FactorWork work{};

 private:
  const FactorPool& pool_;
  std::vector<SlotArrays> slots_;
};

/// Calls `body(pool, first, count)` for each stretch of factors that lie side by side.
template <class Body>
void for_each_stretch(const AnyGraph::Content& content, std::span<const AnyFactor> factors,
                      Body body) {
  for (std::size_t first = 0; first < factors.size();) {
    const FactorPool& pool = content.pool_of(factors[first]);
    std::size_t count = 1;
    while (first + count < factors.size() && &content.pool_of(factors[first + count]) == &pool &&
           factors[first + count].place == factors[first].place + count) {
      ++count;
    }
    body(pool, first, count);
    first += count;
  }
}

}  // namespace

double AnyGraph::cost() const {
  double total = 0;
  for (const auto& pool : content_->factors) {
    std::vector<AnyFactor> active = factors_of(*pool->type);
    std::erase_if(active, [&](AnyFactor each) { return !content_->is_active(*pool, each.place); });
    std::vector<double> costs(active.size());
    for_each_stretch(*content_, active,
                     [&](const FactorPool&, std::size_t first, std::size_t count) {
                       PoolWork some(*content_, *pool, active[first].place, count);
                       some.work.roots = pool->needed_roots();
                       some.work.losses = pool->needed_losses();
                       some.work.costs = &costs[first];
                       some.run();
                     });
    total += std::accumulate(costs.begin(), costs.end(), 0.0);
  }
  return total;
}

double AnyGraph::chi2(AnyFactor factor) const {
  double result = 0;
  read_chi2({&factor, 1}, &result);
  return result;
}

void AnyGraph::read_chi2(std::span<const AnyFactor> factors, double* chi2) const {
  for_each_stretch(*content_, factors,
                   [&](const FactorPool& pool, std::size_t first, std::size_t count) {
                     PoolWork some(*content_, pool, factors[first].place, count);
                     some.work.roots = pool.needed_roots();
                     some.work.costs = chi2 + first;
                     some.run();
                   });
  for (double& cost : std::span(chi2, factors.size())) cost *= 2;
}

void AnyGraph::read_linearizations(std::span<const AnyFactor> factors, double* residuals,
                                   double* jacobians) const {
  for_each_stretch(*content_, factors,
                   [&](const FactorPool& pool, std::size_t first, std::size_t count) {
                     if (factors[first].pool != factors[0].pool)
                       fail("the factors must all be of one type");
                     const int columns = pool.type->columns();
                     const std::size_t quads = detail::quads_in_row(columns);
                     std::vector<Quad<double>> rows(count * pool.type->residuals * quads);
                     PoolWork some(*content_, pool, factors[first].place, count);
                     some.work.rows = rows.data();
                     some.run();
                     for (std::size_t quad = 0; quad < rows.size(); quad += quads) {
                       *residuals++ = -rows[quad].entries[0];
                       for (int i = 1; i <= columns; ++i)
                         *jacobians++ = rows[quad + i / 4].entries[i % 4];
                     }
                   });
}

}  // namespace tiepoint::graph
